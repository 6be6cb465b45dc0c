"""Why a memory has its status, and how those reasons are ended by hand."""

from itertools import takewhile

from audit.changes import history
from audit.changes.lifts import lift
from audit.models import Change, Effect
from core.actor import Actor, Trust
from core.errors import Conflict
from governance import access
from memory.models import LIVE_STATUSES, Memory, Relation, Status
from memory.writing.deriving import SOURCES
from memory.writing.revising import Revision
from memory.writing.superseding import SUPERSEDING, reinstate

_SHELVED = (Status.ARCHIVED, Status.DELETED)
_BY_HAND = ("update", "status_update", "resolve", "undo")


def _history(memory: Memory) -> list[Effect]:
    return history.histories("memory", [memory.id])[memory.id, "status"]


def reason_for_status(memory: Memory) -> str | None:
    """The action that gave it its status, as the audit log has it."""
    reasons = [each for each in history.standing(_history(memory)) if each.after == memory.status]
    return reasons[-1].action if reasons else None


def status_is_by_hand(memory: Memory) -> bool:
    """Whether someone has set it, or has brought the memory back to it."""
    last = next(reversed(_history(memory)), None)
    is_brought_back = last is not None and last.action in ("update", "status_update")
    return is_brought_back or reason_for_status(memory) in _BY_HAND


def is_administrator(actor: Actor) -> bool:
    return actor.agent is None or actor.agent.trust is Trust.ADMIN


def make_way_for(
    pending: Revision, memory: Memory, status: Status, action: str
) -> dict[str, object]:
    """Ends what keeps a locked memory from the status. Returns the changes that are left to make.

    To make an archived or deleted memory active restores it: it is then as it was before.
    """
    if status == Status.DELETED:
        access.require(pending.actor, access.Action.DELETE, memory)
        return {"status": status}
    if memory.has_expired:
        pending.change(memory, action, {"expires_at": None})
    if status not in LIVE_STATUSES or memory.status in LIVE_STATUSES:
        return {"status": status}

    newest_first = list(reversed(pending.standing(memory, ["status"])))
    reasons = list(takewhile(lambda each: each.after not in LIVE_STATUSES, newest_first))
    shelving = list(takewhile(lambda each: each.after == memory.status, reasons))
    if memory.status == Status.DELETED and any(each.cause == SOURCES for each in shelving):
        message = "It was removed with a memory that it was derived from. Restore that one instead."
        raise Conflict(message, code="FOLLOWS_ITS_SOURCES")
    # What only follows from other things would follow again, so it is overruled instead.
    if memory.status in _SHELVED and shelving and not any(each.follows for each in shelving):
        _require_may_end(pending.actor, memory, shelving)
        lift(pending, shelving, action, held=[memory], insist=True)
        is_as_it_was = status == Status.ACTIVE or memory.status not in LIVE_STATUSES
        return {} if is_as_it_was else {"status": status}
    _require_may_end(pending.actor, memory, reasons)
    reinstate(pending, memory, action)
    return {"status": status}


def _require_may_end(actor: Actor, memory: Memory, reasons: list[Effect]) -> None:
    """An author may bring back only what it took out itself."""
    if is_administrator(actor):
        return
    by_hand = [each.change_id for each in reasons if each.action not in SUPERSEDING]
    whose = set(Change.objects.filter(id__in=by_hand).values_list("agent_id", flat=True))
    if len(by_hand) < len(reasons):
        successors = memory.links_in.filter(relation=Relation.SUPERSEDES, retracted_at=None)
        whose |= set(successors.values_list("source__agent_id", flat=True))
    if whose - {memory.agent_id}:
        raise access.refusal(actor, access.Action.EDIT)

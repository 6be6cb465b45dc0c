"""One memory taking the place of another, and giving it back."""

from datetime import datetime
from typing import Any
from uuid import UUID

from audit import services as audit
from audit.changes.keepers import STANDING
from audit.changes.lifts import lift
from core.actor import Actor
from core.errors import Conflict, Invalid
from governance import access
from memory.in_service import is_indexed
from memory.models import LIVE_STATUSES, Link, Memory, Origin, Relation, Status
from memory.writing.revising import Revision

SUPERSEDING = ("supersede", "shorten")


def supersede(revision: Revision, *, old: Memory, new: Memory, actor: Actor | None = None) -> None:
    """Marks the locked memory `old` as outdated, and ends its valid time where `new` begins."""
    access.require(actor or revision.actor, access.Action.EDIT, old)
    if old.user_key != new.user_key:
        message = (
            "A memory can replace another only if both have the same end user, or neither has one."
        )
        raise Conflict(message, code="USERS_JOINED")
    if old.status not in LIVE_STATUSES:
        raise Conflict(
            f"Memory {old.id} is {old.status} already, so it cannot be superseded.",
            code="NOT_SUPERSEDABLE",
            existing_status=old.status,
        )
    if new.status not in LIVE_STATUSES:
        raise Invalid.field("status", f"A memory that is {new.status} cannot supersede another")
    if old.ts_valid_start and new.ts_valid_start and new.ts_valid_start < old.ts_valid_start:
        raise Conflict(
            f"Memory {old.id} has a later ts_valid_start, so an earlier event cannot supersede it.",
            code="NOT_SUPERSEDABLE",
        )
    if new.hold is not None:
        # Until it is approved, the fleet would be left with neither.
        new.hold["supersedes_id"] = str(old.id)
        return
    outdate(revision, old=old, new=new, since=new.ts_valid_start or new.created_at, cause=new.id)


def outdate(
    revision: Revision,
    *,
    old: Memory,
    new: Memory,
    since: datetime,
    cause: UUID,
    origin: Origin = Origin.AGENT,
) -> None:
    """What superseding does, once it is allowed. One that is outdated already can end sooner."""
    action = "supersede" if old.status in LIVE_STATUSES else "shorten"
    changes = {"status": Status.OUTDATED, "ts_valid_end": end_of(old, old.ts_valid_end, since)}
    revision.change(old, action, changes, cause=cause, by=new.agent_id, superseded_by=new.id)
    ends: dict[str, Any] = {"source": new, "relation": Relation.SUPERSEDES, "target": old}
    fields = {"agent_id": new.agent_id, "origin": origin, "retracted_at": None}
    link, _ = Link.objects.update_or_create(**ends, defaults=fields)
    revision.made(link, action, cause=str(cause))


def end_of(memory: Memory, *ends: datetime | None) -> datetime | None:
    """The first of the `ends`, though never before the memory's start."""
    end = min(filter(None, ends), default=None)
    return end and max(end, memory.ts_valid_start or end)


def reinstate(revision: Revision, memory: Memory, action: str) -> None:
    """Retracts what superseded the memory, and reopens its valid time."""
    links = memory.links_in.filter(relation=Relation.SUPERSEDES, retracted_at=None)
    for link in links.select_related("source"):
        # Or an author could overrule the administrator who corrected it.
        if is_indexed(link.source):
            access.require(revision.actor, access.Action.EDIT, link.source)
        revision.note(audit.Event("retract", "memory", link.source_id, {"supersedes": memory.id}))
        revision.set(link, action, {STANDING: False})
    standing = revision.standing(memory, ["status", "ts_valid_end"])
    outdating = {each.change_id for each in standing if each.after == Status.OUTDATED}
    ended = [each for each in standing if each.change_id in outdating]
    lift(revision, ended, action, held=[memory], insist=True)

"""What people do with rulings: read them, resolve conflicts, and undo."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal
from uuid import UUID

from django.db.models import QuerySet

from audit.models import Kind
from core.actor import Actor
from core.errors import Conflict, NotFound
from governance import access
from knowledge.facts import rulings
from knowledge.facts.eligibility import ASSERTED
from knowledge.facts.rulings import Grounds
from memory.changes.undo import undo, undo_part
from memory.models import Judge, Outcome, Ruling
from memory.selectors import list_rulings, readable_rulings
from memory.writing.revising import Revision, revision

Keep = Literal["earlier", "later", "both"]


def open_conflicts(*, actor: Actor) -> QuerySet[Ruling]:
    return list_rulings(actor=actor).filter(outcome=Outcome.CONFLICT, ended_at=None)


def resolve_conflict(*, actor: Actor, conflict_id: UUID, keep: Keep) -> Ruling:
    """Returns the ruling that takes the conflict's place."""
    with _locked(actor, Kind.RULING, conflict_id) as (pending, conflict):
        older, later = conflict.memory, conflict.other
        if conflict.outcome != Outcome.CONFLICT:
            raise NotFound("No such conflict.")
        is_as_judged = conflict.words == rulings.words_of(older, later)
        if not is_as_judged or older.status not in ASSERTED or later.status not in ASSERTED:
            raise Conflict("One of the two has changed since. Read them again.")
        rulings.end(pending, conflict, "resolve")
        if keep == "later":
            grounds = Grounds(Judge.PERSON, "The later one was chosen.")
            ruling = rulings.replace(pending, older, later, grounds)
        elif keep == "earlier":
            grounds = Grounds(Judge.PERSON, "The earlier one was chosen.")
            ruling = rulings.archive(pending, later, Outcome.OVERRULED, older, grounds)
        else:
            grounds = Grounds(Judge.PERSON, "Both were found to hold.")
            ruling = rulings.record(pending, older, Outcome.KEPT_BOTH, later, grounds)
    return ruling


def undo_ruling(*, actor: Actor, ruling_id: UUID) -> Ruling:
    """Of a larger change, such as a clean-up, only this ruling is undone."""
    with _locked(actor, Kind.UNDO, ruling_id) as (pending, ruling):
        own = pending.caused_by([ruling.id])
        change = next(effect.change for effect in own if effect.thing == "ruling")
        if change.kind == Kind.RULING:
            undo(pending, change)
        else:
            undo_part(pending, own)
    ruling.refresh_from_db(fields=["ended_at"])
    return ruling


@contextmanager
def _locked(actor: Actor, kind: Kind, ruling_id: UUID) -> Iterator[tuple[Revision, Ruling]]:
    """For reviewers, and for an agent that may edit both memories anyway."""
    actor = actor if actor.agent else actor.as_reviewer()
    with revision(actor, kind) as pending:
        ruling = readable_rulings(actor, access.Action.READ).filter(id=ruling_id).first()
        if ruling is None:
            raise NotFound("No such ruling.")
        locked = rulings.lock([ruling.memory_id, ruling.other_id])
        ruling.refresh_from_db(fields=["ended_at", "words"])
        ruling.memory, ruling.other = locked[ruling.memory_id], locked[ruling.other_id]
        for memory in locked.values():
            access.require(actor, access.Action.EDIT, memory)
        if ruling.ended_at is not None:
            raise Conflict(
                "This ruling no longer stands: it was undone, or a memory has changed since."
            )
        if ruling.judge == Judge.PERSON and actor.agent and actor.agent_id != ruling.decided_by:
            actor.require_tenant_admin()
        yield pending, ruling

"""What people do with rulings: read them, resolve conflicts, and undo."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db.models import QuerySet

from core.actor import Actor
from core.errors import Conflict, NotFound
from governance import access
from knowledge.facts import rulings
from knowledge.facts.eligibility import ASSERTED
from knowledge.facts.rulings import Grounds
from memory.models import Judge, Outcome, Rollback, Ruling
from memory.policy import enqueue_settling
from memory.selectors import list_rulings, readable_rulings
from memory.undoing.parts import PARTS, Part
from memory.writing.revising import Revision, revision

Keep = Literal["earlier", "later", "both"]


def open_conflicts(*, actor: Actor) -> QuerySet[Ruling]:
    return list_rulings(actor=actor).filter(outcome=Outcome.CONFLICT, ended_at=None)


def resolve_conflict(*, actor: Actor, conflict_id: UUID, keep: Keep) -> Ruling:
    """Returns the ruling that takes the conflict's place."""
    with _locked(actor, conflict_id) as (pending, conflict):
        older, later = conflict.memory, conflict.other
        if conflict.outcome != Outcome.CONFLICT:
            raise NotFound("No such conflict.")
        is_as_judged = conflict.words == rulings.words_of(older, later)
        if not is_as_judged or older.status not in ASSERTED or later.status not in ASSERTED:
            raise Conflict("One of the two has changed since. Read them again.")
        rulings.end(pending, conflict)
        if keep == "later":
            grounds = Grounds(Judge.PERSON, "The later one was chosen.")
            ruling = rulings.replace(pending, older, later, grounds)
        elif keep == "earlier":
            grounds = Grounds(Judge.PERSON, "The earlier one was chosen.")
            ruling = rulings.archive(pending, later, Outcome.OVERRULED, older, grounds)
        else:
            grounds = Grounds(Judge.PERSON, "Both were found to hold.")
            ruling = rulings.record(pending, older, Outcome.KEPT_BOTH, later, grounds)
        for memory in (older, later):
            rulings.unflag(pending, memory, "resolve")
    return ruling


def undo_ruling(*, actor: Actor, ruling_id: UUID) -> Ruling:
    with _locked(actor, ruling_id) as (pending, ruling):
        undo(pending, ruling)
    return ruling


def undo(pending: Revision, ruling: Ruling) -> None:
    """The server does not try again. To undo a decision, though, brings the question back."""
    pair = (ruling.memory, ruling.other)
    rulings.take_back(pending, ruling, "undo")
    if ruling.judge == Judge.PERSON or ruling.outcome == Outcome.KEPT_BOTH:
        enqueue_settling([memory.id for memory in pair])
    else:
        grounds = Grounds(Judge.PERSON, "The server's ruling was undone.")
        rulings.record(pending, ruling.memory, Outcome.KEPT_BOTH, ruling.other, grounds)
    for memory in pair if ruling.outcome == Outcome.CONFLICT else ():
        rulings.unflag(pending, memory, "undo")


@contextmanager
def _locked(actor: Actor, ruling_id: UUID) -> Iterator[tuple[Revision, Ruling]]:
    """For reviewers, and for an agent that may edit both memories anyway."""
    actor = actor if actor.agent else actor.as_reviewer()
    with revision(actor) as pending:
        ruling = readable_rulings(actor, access.Action.READ).filter(id=ruling_id).first()
        if ruling is None:
            raise NotFound("No such ruling.")
        locked = rulings.lock([ruling.memory_id, ruling.other_id])
        ruling.refresh_from_db(fields=["ended_at", "words"])
        ruling.memory, ruling.other = locked[ruling.memory_id], locked[ruling.other_id]
        for memory in locked.values():
            access.require(actor, access.Action.EDIT, memory)
        if ruling.ended_at is not None:
            raise Conflict("This ruling no longer stands.")
        if ruling.judge == Judge.PERSON and actor.agent and actor.agent_id != ruling.decided_by:
            actor.require_tenant_admin()
        yield pending, ruling


def _decided_by(agent_id: str, since: datetime) -> QuerySet[Ruling]:
    return rulings.standing().filter(
        decided_by__named=agent_id, judge=Judge.PERSON, created_at__gte=since
    )


def _take_back_decisions(pending: Revision, rollback: Rollback) -> None:
    decisions = list(_decided_by(rollback.agent_id, rollback.since).order_by("-id"))
    locked = rulings.lock({id for each in decisions for id in (each.memory_id, each.other_id)})
    for ruling in decisions:
        ruling.memory, ruling.other = locked[ruling.memory_id], locked[ruling.other_id]
        rulings.take_back(pending, ruling, "roll_back")
    enqueue_settling(locked)


# The questions are open again for anyone to decide, so undoing the rollback puts nothing back.
PARTS["decisions"] = Part(
    lambda agent_id, since: [str(ruling.id) for ruling in _decided_by(agent_id, since)],
    _take_back_decisions,
    lambda pending, rollback: None,
)

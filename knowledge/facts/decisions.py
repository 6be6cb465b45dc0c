"""What people do with rulings: read them, decide conflicts and marks, and undo."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from audit.changes.journal import as_one, new_change
from audit.models import Kind
from core.actor import Actor
from core.errors import Conflict, Forbidden, NotFound
from governance import access
from knowledge.facts import rulings
from knowledge.facts.eligibility import ASSERTED, is_as_wide
from knowledge.facts.levels import trust_in
from knowledge.facts.rulings import Grounds
from memory.changes.undo import undo, undo_part
from memory.marks import standing_marks
from memory.models import Judge, Memory, Outcome, Ruling
from memory.selectors import list_rulings, readable_memories, readable_rulings
from memory.writing.revising import Revision, revision

Keep = Literal["earlier", "later", "both"]


def open_conflicts(*, actor: Actor) -> QuerySet[Ruling]:
    return list_rulings(actor=actor).filter(outcome=Outcome.CONFLICT, ended_at=None)


def resolve(*, actor: Actor, id: UUID, keep: Keep) -> Ruling:
    """`id` is a conflict's or a mark's, or a marked memory's. Returns the ruling that results."""
    if readable_rulings(actor, access.Action.READ).filter(id=id).exists():
        return _decide(actor, id, keep)
    if not readable_memories(actor).filter(id=id).exists():
        raise NotFound("No such conflict or memory.")
    marks = list(standing_marks(actor, [id]).values_list("id", flat=True))
    if not marks:
        message = "It is not marked as perhaps replaced, or that has been decided already."
        raise Conflict(message, code="NOT_MARKED")
    # Callers are shown only the latest mark, but that it still holds answers them all.
    answered = marks if keep == "both" else marks[-1:]
    with transaction.atomic(), as_one(new_change(actor, Kind.RULING)):
        return [_decide(actor, each, keep) for each in answered][-1]


def _decide(actor: Actor, ruling_id: UUID, keep: Keep) -> Ruling:
    with _locked(actor, Kind.RULING, ruling_id) as (pending, question):
        older, later = question.memory, question.other
        if question.outcome not in (Outcome.CONFLICT, Outcome.SUSPECTED):
            raise NotFound("No such conflict.")
        obstacle = _require_a_say(pending.actor, question, keep)
        is_as_judged = question.words == rulings.words_of(older, later)
        if not is_as_judged or older.status not in ASSERTED or later.status not in ASSERTED:
            raise Conflict("One of the two has changed since. Read them again.")
        rulings.end(pending, question, "resolve")
        if obstacle:
            grounds = Grounds(Judge.PERSON, f"An agent has confirmed the change. {obstacle}")
            ruling = rulings.flag(pending, older, later, grounds)
        elif keep == "later":
            grounds = Grounds(Judge.PERSON, "The later one was chosen.")
            ruling = rulings.replace(pending, older, later, grounds)
        elif keep == "earlier":
            grounds = Grounds(Judge.PERSON, "The earlier one was chosen.")
            ruling = rulings.archive(pending, later, Outcome.OVERRULED, older, grounds)
        else:
            grounds = Grounds(Judge.PERSON, "Both were found to hold.")
            ruling = rulings.record(pending, older, Outcome.KEPT_BOTH, later, grounds)
    return ruling


def dismiss_marks(pending: Revision, said_again: Memory) -> None:
    """What its author says anew has not been replaced by what was said before that."""
    for mark in rulings.standing().filter(memory=said_again, outcome=Outcome.SUSPECTED):
        later = rulings.lock([mark.other_id]).get(mark.other_id)
        if later is not None and trust_in(said_again) >= trust_in(later):
            rulings.end(pending, mark, "resolve")
            grounds = Grounds(Judge.RULES, "The earlier one has been said again since.")
            rulings.record(pending, said_again, Outcome.KEPT_BOTH, later, grounds)


def _require_a_say(actor: Actor, question: Ruling, keep: Keep) -> str | None:
    """On a mark, an agent has the say that it would have by writing the change itself.

    Returns what leaves the last word to a person, if anything does.
    """
    older, later = sides = question.memory, question.other
    if _may_edit(actor, sides) or question.outcome == Outcome.CONFLICT or keep == "earlier":
        _require_editor(actor, sides)
        return None
    if actor.agent is None or not access.users(actor, access.Action.EDIT).covers(older):
        _require_editor(actor, sides)
    trust = access.require_author(actor, older.fleet_id).trust
    if keep == "both":
        if trust < trust_in(later):
            message = "To dismiss this mark takes the trust of the later memory's author."
            raise Forbidden(message, code="AGENT_TRUST_TOO_LOW")
        return None
    if not is_as_wide(later, older):
        raise Conflict("Not all readers of the earlier one may read the later. Share that first.")
    if trust < trust_in(older):
        return "It has less trust than the earlier one's author."
    return "The earlier one is pinned." if older.pinned else None


def _may_edit(actor: Actor, memories: Iterable[Memory]) -> bool:
    return all(access.allows(actor, access.Action.EDIT, memory) for memory in memories)


def _require_editor(actor: Actor, memories: Iterable[Memory]) -> None:
    for memory in memories:
        access.require(actor, access.Action.EDIT, memory)


def undo_ruling(*, actor: Actor, ruling_id: UUID) -> Ruling:
    """Of a larger change, such as a clean-up, only this ruling is undone."""
    with _locked(actor, Kind.UNDO, ruling_id) as (pending, ruling):
        own = pending.caused_by([ruling.id])
        change = next(effect.change for effect in own if effect.thing == "ruling")
        is_one_of_several = change.effects.exclude(cause=str(ruling.id)).exists()
        if change.kind == Kind.RULING and not (
            is_one_of_several and ruling.outcome == Outcome.SUSPECTED
        ):
            undo(pending, change)
        else:
            undo_part(pending, own)
    ruling.refresh_from_db(fields=["ended_at"])
    return ruling


@contextmanager
def _locked(actor: Actor, kind: Kind, ruling_id: UUID) -> Iterator[tuple[Revision, Ruling]]:
    """To undo is for reviewers, for whoever decided, and for an agent that may edit both."""
    actor = actor if actor.agent else actor.as_reviewer()
    with revision(actor, kind) as pending:
        ruling = readable_rulings(actor, access.Action.READ).filter(id=ruling_id).first()
        if ruling is None:
            raise NotFound("No such ruling.")
        locked = rulings.lock([ruling.memory_id, ruling.other_id])
        ruling.refresh_from_db(fields=["ended_at", "words"])
        ruling.memory, ruling.other = locked[ruling.memory_id], locked[ruling.other_id]
        is_its_own = ruling.decided_by == actor.agent_id and ruling.judge == Judge.PERSON
        if kind == Kind.UNDO and not (actor.agent and is_its_own):
            _require_editor(actor, locked.values())
        if ruling.ended_at is not None:
            raise Conflict(
                "This decision no longer stands: it was undone, or a memory has changed since."
            )
        is_a_decision = ruling.judge == Judge.PERSON and kind == Kind.UNDO
        if is_a_decision and actor.agent and not is_its_own:
            actor.require_tenant_admin()
        yield pending, ruling

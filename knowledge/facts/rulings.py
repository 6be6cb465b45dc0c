"""Making rulings and taking them back. The memories are locked, and the caller has the right."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, QuerySet

from audit import services as audit
from audit.changes.keepers import STANDING, Fields, Keeper
from audit.changes.lifts import Lifted, lift
from audit.models import Change, Kind
from core.actor import Actor
from core.digests import private_digest
from governance import access
from knowledge.facts.eligibility import event_time, is_as_wide, timed
from memory.models import (
    Judge,
    Link,
    Memory,
    Origin,
    Outcome,
    Relation,
    Ruling,
    Status,
    UpkeepRun,
)
from memory.policy import enqueue_settling
from memory.selectors import readable_rulings
from memory.writing.revising import Revision
from memory.writing.superseding import outdate

ARCHIVING: dict[str, str] = {
    Outcome.MERGED: "merge",
    Outcome.CONSOLIDATED: "consolidate",
    Outcome.OVERRULED: "resolve",
}
_ORIGINS = {
    Judge.RULES: Origin.HEURISTIC,
    Judge.MODEL: Origin.HEURISTIC,
    Judge.LLM: Origin.MODEL,
    Judge.PERSON: Origin.AGENT,
}


@dataclass(frozen=True)
class Grounds:
    judge: Judge
    reason: str
    confidence: float = 1.0
    run: UpkeepRun | None = None


def lock(ids: Collection[UUID]) -> dict[UUID, Memory]:
    """In any state, whoever may read them."""
    rows = timed(Memory.objects.filter(id__in=ids)).order_by("id")
    return {memory.id: memory for memory in rows.select_for_update(no_key=True, of=["self"])}


def words_of(one: Memory, other: Memory) -> str:
    return private_digest("ruling", *sorted([one.statement_digest, other.statement_digest]))


def standing() -> QuerySet[Ruling]:
    return Ruling.objects.filter(ended_at=None)


def touching(ids: Collection[UUID]) -> Q:
    return Q(memory__among=ids) | Q(other__among=ids)


def between(one: Memory, other: Memory) -> QuerySet[Ruling]:
    return Ruling.objects.filter(Q(memory=one, other=other) | Q(memory=other, other=one))


def is_decided(one: Memory, other: Memory, *, for_good: bool = False) -> bool:
    """With `for_good`, a mark does not count."""
    if rulings := list(between(one, other)):
        stand = [r for r in rulings if r.ended_at is None and r.words == words_of(one, other)]
        return any(not for_good or ruling.outcome != Outcome.SUSPECTED for ruling in stand)
    # An author superseded one with the other, and that was undone.
    pair = [one, other]
    return Link.objects.filter(
        source__in=pair, relation=Relation.SUPERSEDES, target__in=pair
    ).exists()


def record(
    pending: Revision, memory: Memory, outcome: Outcome, other: Memory, grounds: Grounds
) -> Ruling:
    ruling = Ruling.objects.create(
        memory=memory,
        outcome=outcome,
        other=other,
        words=words_of(memory, other),
        decided_by=pending.actor.agent_id,
        **vars(grounds),
    )
    pending.made(ruling, "create", cause=str(ruling.id))
    pending.note(_event("create", ruling))
    return ruling


def replace(pending: Revision, older: Memory, later: Memory, grounds: Grounds) -> Ruling:
    ruling, origin = (
        record(pending, older, Outcome.REPLACED, later, grounds),
        _ORIGINS[grounds.judge],
    )
    outdate(pending, old=older, new=later, since=event_time(later), cause=ruling.id, origin=origin)
    return ruling


def mark(pending: Revision, older: Memory, later: Memory, grounds: Grounds) -> Ruling | None:
    """It changes neither memory. A pair that has been ruled on gets no mark."""
    if is_decided(older, later):
        return None
    return record(pending, older, Outcome.SUSPECTED, later, grounds)


def flag(pending: Revision, older: Memory, later: Memory, grounds: Grounds) -> Ruling:
    ruling = record(pending, older, Outcome.CONFLICT, later, grounds)
    mark_conflicted(pending, ruling)
    if (made := link(later, Relation.CONTRADICTS, older, grounds)).origin != Origin.AGENT:
        pending.made(made, "contradict", cause=str(ruling.id))
    return ruling


def mark_conflicted(pending: Revision, conflict: Ruling) -> None:
    """A status would give away a memory that not all of its readers may see."""
    for memory, rival in ((conflict.memory, conflict.other), (conflict.other, conflict.memory)):
        if is_as_wide(rival, memory):
            pending.change(memory, "contradict", {"status": Status.CONFLICTED}, cause=conflict.id)


def archive(
    pending: Revision, memory: Memory, outcome: Outcome, other: Memory, grounds: Grounds
) -> Ruling:
    ruling, changes = record(pending, memory, outcome, other, grounds), {"status": Status.ARCHIVED}
    pending.change(memory, ARCHIVING[outcome], changes, cause=ruling.id, in_favour_of=other.id)
    return ruling


def link(source: Memory, relation: Relation, target: Memory, grounds: Grounds) -> Link:
    """One that an agent has stated stays the agent's."""
    fields = {"origin": _ORIGINS[grounds.judge], "confidence": grounds.confidence}
    made, _ = Link.objects.update_or_create(
        source=source,
        relation=relation,
        target=target,
        defaults={"retracted_at": None},
        create_defaults=fields | {"reason": grounds.reason},
    )
    return made


def end(pending: Revision, ruling: Ruling, action: str, *, follows: bool = False) -> list[Lifted]:
    """It no longer stands, and its memories get back what they lost by it."""
    held = [ruling, ruling.memory, ruling.other]
    return lift(pending, pending.caused_by([ruling.id]), action, held=held, follows=follows)


def successors(memory: Memory) -> QuerySet[Memory]:
    links = memory.links_in.filter(relation=Relation.SUPERSEDES, retracted_at=None)
    return timed(Memory.objects.filter(id__in=links.values("source")))


def _event(action: str, ruling: Ruling) -> audit.Event:
    names = ("memory_id", "outcome", "other_id", "judge")
    return audit.Event(action, "ruling", ruling.id, {name: getattr(ruling, name) for name in names})


class RulingKeeper(Keeper[Ruling]):
    def events(self, row: Ruling, fields: Fields, action: str) -> list[audit.Event]:
        return [_event("restore" if fields[STANDING] else "end", row)]

    def after_undo(self, journal: Revision, row: Ruling) -> None:
        """The server does not try again. To undo a decision, though, brings the question back."""
        undone = Change.objects.filter(id__in=filter(None, [journal.entry.undoes]))
        is_incidental = undone.exclude(kind__in=[Kind.RULING, Kind.CLEANUP]).exists()
        if is_incidental or between(row.memory, row.other).filter(ended_at=None).exists():
            return
        if row.judge == Judge.PERSON or row.outcome == Outcome.KEPT_BOTH:
            enqueue_settling([row.memory_id, row.other_id])
        else:
            grounds = Grounds(Judge.PERSON, "The server's ruling was undone.")
            record(journal, row.memory, Outcome.KEPT_BOTH, row.other, grounds)

    def visible(self, actor: Actor) -> QuerySet[Ruling]:
        return readable_rulings(actor, access.Action.READ)

    def name(self, row: Ruling) -> str:
        """Empty for any but a decision that has been taken back."""
        return str(row.id) if row.judge == Judge.PERSON and row.ended_at else ""

    def title(self, actor: Actor, row: Ruling) -> str:
        return row.get_outcome_display()

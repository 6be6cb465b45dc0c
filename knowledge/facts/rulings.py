"""Making rulings and taking them back. The memories are locked, and the caller has the right."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from audit import services as audit
from core.digests import private_digest
from knowledge.facts.eligibility import event_time, is_as_wide, last_status_change, timed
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
from memory.undoing.reverting import would_duplicate
from memory.writing.revising import Revision
from memory.writing.superseding import end_of, outdate, own_end

_ARCHIVING: dict[str, str] = {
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
    return private_digest("ruling", *sorted([one.content_digest, other.content_digest]))


def standing() -> QuerySet[Ruling]:
    return Ruling.objects.filter(ended_at=None)


def touching(ids: Collection[UUID]) -> Q:
    return Q(memory__among=ids) | Q(other__among=ids)


def between(one: Memory, other: Memory) -> QuerySet[Ruling]:
    return Ruling.objects.filter(Q(memory=one, other=other) | Q(memory=other, other=one))


def is_decided(one: Memory, other: Memory) -> bool:
    if rulings := list(between(one, other)):
        return any(r.ended_at is None and r.words == words_of(one, other) for r in rulings)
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
    pending.note(_event("create", ruling))
    return ruling


def replace(pending: Revision, older: Memory, later: Memory, grounds: Grounds) -> Ruling:
    origin = _ORIGINS[grounds.judge]
    outdate(pending, old=older, new=later, since=event_time(later), origin=origin)
    return record(pending, older, Outcome.REPLACED, later, grounds)


def flag(pending: Revision, older: Memory, later: Memory, grounds: Grounds) -> Ruling:
    mark_conflicted(pending, older, later)
    link(later, Relation.CONTRADICTS, older, grounds)
    return record(pending, older, Outcome.CONFLICT, later, grounds)


def mark_conflicted(pending: Revision, one: Memory, other: Memory) -> None:
    """A status would give away a memory that not all of its readers may see."""
    for memory, cause in ((one, other), (other, one)):
        if is_as_wide(cause, memory):
            pending.change(memory, "contradict", {"status": Status.CONFLICTED})


def archive(
    pending: Revision, memory: Memory, outcome: Outcome, other: Memory, grounds: Grounds
) -> Ruling:
    pending.change(memory, _ARCHIVING[outcome], {"status": Status.ARCHIVED}, in_favour_of=other.id)
    return record(pending, memory, outcome, other, grounds)


def link(source: Memory, relation: Relation, target: Memory, grounds: Grounds) -> None:
    """One that an agent has stated stays the agent's."""
    fields = {"origin": _ORIGINS[grounds.judge], "confidence": grounds.confidence}
    Link.objects.update_or_create(
        source=source,
        relation=relation,
        target=target,
        defaults={"retracted_at": None},
        create_defaults=fields | {"reason": grounds.reason},
    )


def end(pending: Revision, ruling: Ruling) -> None:
    """It no longer stands. Neither memory changes."""
    ruling.ended_at = pending.now
    ruling.save(update_fields=["ended_at"])
    if ruling.outcome == Outcome.CONFLICT:
        _link_of(ruling, Relation.CONTRADICTS).exclude(origin=Origin.AGENT).update(
            retracted_at=pending.now
        )
    pending.note(_event("end", ruling))


def take_back(pending: Revision, ruling: Ruling, action: str) -> None:
    """Ends it, and gives `ruling.memory` back what it lost, unless that has changed since."""
    end(pending, ruling)
    if ruling.outcome == Outcome.REPLACED:
        _link_of(ruling, Relation.SUPERSEDES).update(retracted_at=pending.now)
    release(pending, ruling.memory, ruling.outcome, action)


def release(pending: Revision, memory: Memory, outcome: str, action: str) -> None:
    if outcome == Outcome.REPLACED and memory.status == Status.OUTDATED:
        _reopen(pending, memory, action)
    elif memory.status == Status.ARCHIVED and last_status_change(memory) == _ARCHIVING.get(
        outcome, ""
    ):
        _revive(pending, memory, action, {})


def unflag(pending: Revision, memory: Memory, action: str) -> None:
    conflicts = standing().filter(touching([memory.id]), outcome=Outcome.CONFLICT)
    if memory.status != Status.CONFLICTED:
        return
    rivals = [r.other if r.memory_id == memory.id else r.memory for r in conflicts]
    if not any(is_as_wide(rival, memory) for rival in rivals):
        _revive(pending, memory, action, {})


def successors(memory: Memory) -> QuerySet[Memory]:
    links = memory.links_in.filter(relation=Relation.SUPERSEDES, retracted_at=None)
    return timed(Memory.objects.filter(id__in=links.values("source")))


def _reopen(pending: Revision, memory: Memory, action: str) -> None:
    if remaining := [event_time(successor) for successor in successors(memory)]:
        end = end_of(memory, own_end(memory), *remaining)
        pending.change(memory, action, {"ts_valid_end": end})
    else:
        _revive(pending, memory, action, {"ts_valid_end": own_end(memory)})


def _revive(pending: Revision, memory: Memory, action: str, changes: dict[str, Any]) -> None:
    calm = memory.versions.filter(status__in=[Status.ACTIVE, Status.CONFIRMED]).order_by("version")
    changes = changes | {"status": calm.values_list("status", flat=True).last() or Status.ACTIVE}
    if not would_duplicate(memory, changes):
        pending.change(memory, action, changes)


def _link_of(ruling: Ruling, relation: Relation) -> QuerySet[Link]:
    ends = {"source": ruling.other_id, "target": ruling.memory_id}
    return Link.objects.filter(**ends, relation=relation, retracted_at=None)


def _event(action: str, ruling: Ruling) -> audit.Event:
    names = ("memory_id", "outcome", "other_id", "judge")
    return audit.Event(action, "ruling", ruling.id, {name: getattr(ruling, name) for name in names})

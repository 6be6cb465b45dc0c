"""Merges true duplicates: one stays, and the others are archived in its favour."""

from collections import defaultdict
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q

from core.actor import Actor
from memory.entities.stated_links import stated_ids
from memory.models import Judge, Link, Memory, MemoryType, Outcome, Relation, Status, UpkeepRun
from memory.upkeep import rulings
from memory.upkeep.chores import Chore, RunChange, in_hand
from memory.upkeep.comparing import says_the_same
from memory.upkeep.contradictions import may_mean_the_same_person
from memory.upkeep.rulings import Grounds
from memory.upkeep.standing import NOTES, are_both_masked, audience, subject_of
from memory.writing.revising import Revision, revision

MOST_LINKS = 20_000
_LARGEST_GROUP = 100
_REASON = "They say the same, to the same readers."
_CALM = (Status.ACTIVE, Status.CONFIRMED)
# The same words in another run tell of another time that it happened.
_EVENTS = (MemoryType.EPISODE, MemoryType.ACTION, MemoryType.TASK)
_SAME = ("ts_valid_start", "ts_valid_end", "expires_at", "predicate", "object_value")


def _plan(actor: Actor, run: UpkeepRun) -> list[list[UUID]]:
    """Settling has linked the duplicates, so nothing needs comparing with everything."""
    notes = Memory.objects.filter(NOTES, in_hand(actor, run), status__in=_CALM)
    links = Link.objects.filter(
        relation=Relation.DUPLICATES, retracted_at=None, source__in=notes, target__in=notes
    )
    leaders: dict[UUID, UUID] = {}

    def leader_of(id: UUID) -> UUID:
        while (above := leaders.setdefault(id, id)) != id:
            leaders[id], id = leaders[above], above
        return id

    for ends in links.order_by("-id").values_list("source", "target")[:MOST_LINKS]:
        first, second = sorted(map(leader_of, ends))
        leaders[second] = first
    groups = defaultdict(list)
    for id in sorted(leaders):
        groups[leader_of(id)].append(id)
    # Each part of a large group has its oldest member, so that all of them meet in it.
    return [
        [oldest, *rest[at : at + _LARGEST_GROUP]]
        for oldest, *rest in groups.values()
        for at in range(0, len(rest), _LARGEST_GROUP)
    ]


def _work(actor: Actor, run: UpkeepRun, ids: list[UUID]) -> list[RunChange]:
    with revision(actor) as pending:
        rulings.lock(ids)
        notes = Memory.objects.filter(NOTES, in_hand(actor, run), id__in=ids, status__in=_CALM)
        copies: dict[Memory, list[Memory]] = {}
        for note in sorted(notes, key=_precedence):
            if kept := next((kept for kept in copies if _stands_in(kept, note)), None):
                copies[kept].append(note)
            else:
                copies[note] = []
        merges = {kept: merged for kept, merged in copies.items() if merged}
        for kept, merged in {} if run.dry_run else merges.items():
            _merge(pending, kept, merged, Grounds(Judge.RULES, _REASON, run=run))
    return [
        RunChange(
            action="merge",
            memory_id=kept.id,
            source_ids=[copy.id for copy in merged],
            archived_ids=[copy.id for copy in merged],
            reason=_REASON,
        )
        for kept, merged in merges.items()
    ]


def _precedence(note: Memory) -> tuple[object, ...]:
    return (not note.pinned, -note.agent_trust, note.status != Status.CONFIRMED, note.id)


def _stands_in(kept: Memory, copy: Memory) -> bool:
    """Whether nothing would be lost to any reader, at any time, without the copy."""
    same = list(_SAME)
    if kept.memory_type in _EVENTS or copy.memory_type in _EVENTS:
        same.append("run_id")
    return (
        not copy.pinned
        and kept.agent_trust >= copy.agent_trust
        and all(getattr(kept, name) == getattr(copy, name) for name in same)
        and audience(kept) == audience(copy)
        and subject_of(kept) == subject_of(copy)
        # A filter that finds the copy must find the one that stays.
        and copy.metadata.items() <= kept.metadata.items()
        and stated_ids(kept) >= stated_ids(copy)
        and (kept.memory_type == copy.memory_type or not copy.type_is_stated)
        and not are_both_masked(kept, copy)
        and may_mean_the_same_person(kept, copy)
        and says_the_same(kept.content, copy.content)
        and not rulings.is_decided(kept, copy)
        and not copy.rulings.filter(outcome=Outcome.KEPT_BOTH, ended_at=None).exists()
    )


def may_be_merged() -> Q:
    """Of `duplicates` links: as much of `_stands_in` as their ends' columns can tell."""

    def agree(name: str) -> Q:
        source, target = f"source__{name}", f"target__{name}"
        return Q(**{source: F(target)}) | Q(**{source: None, target: None})

    same = [*_SAME, "visibility", "fleet_id", "workspace", "subject_entity_id"]
    is_event = Q(source__memory_type__in=_EVENTS) | Q(target__memory_type__in=_EVENTS)
    source, target = OuterRef("source"), OuterRef("target")
    kept_apart = rulings.standing().filter(
        Q(memory=source) | Q(memory=target, other=source), outcome=Outcome.KEPT_BOTH
    )
    nested = Q(source__metadata__contains=F("target__metadata"))
    nested |= Q(target__metadata__contains=F("source__metadata"))
    return Q(*map(agree, same), nested, ~is_event | agree("run_id"), ~Exists(kept_apart))


def _merge(pending: Revision, kept: Memory, copies: list[Memory], grounds: Grounds) -> None:
    for copy in copies:
        rulings.archive(pending, copy, Outcome.MERGED, kept, grounds)
        rulings.link(copy, Relation.DUPLICATES, kept, grounds)
        # What had been merged into the copy is now told by the one that stays.
        copy.rulings_on_others.filter(outcome=Outcome.MERGED, ended_at=None).update(other=kept)


CRYSTALLIZE = Chore(_plan, _work)

"""Merges true duplicates: one stays, and the others are archived in its favour."""

from collections import defaultdict
from uuid import UUID

from core.actor import Actor
from knowledge.cleanups.chores import Chore, RunChange, in_hand
from knowledge.facts import rulings
from knowledge.facts.copies import stands_in
from knowledge.facts.eligibility import NOTES
from knowledge.facts.rulings import Grounds
from memory.models import Judge, Link, Memory, Outcome, Relation, Status, UpkeepRun
from memory.writing.revising import Revision, revision

MOST_LINKS = 20_000
_LARGEST_GROUP = 100
_REASON = "They say the same, to the same readers."
_CALM = (Status.ACTIVE, Status.CONFIRMED)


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
            if kept := next((kept for kept in copies if stands_in(kept, note)), None):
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


def _merge(pending: Revision, kept: Memory, copies: list[Memory], grounds: Grounds) -> None:
    for copy in copies:
        rulings.archive(pending, copy, Outcome.MERGED, kept, grounds)
        rulings.link(copy, Relation.DUPLICATES, kept, grounds)
        # What had been merged into the copy is now told by the one that stays.
        copy.rulings_on_others.filter(outcome=Outcome.MERGED, ended_at=None).update(other=kept)


CRYSTALLIZE = Chore(_plan, _work)

"""The focuses `contradictions` and `divergence`, which read what upkeep and agents have linked."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from knowledge.insights.findings import Finding, authors, listed, quote
from knowledge.insights.groups import SAME_MATTER, groups_of, subject_of
from knowledge.insights.recurrence import has_failed, has_succeeded
from knowledge.insights.sample import MOST_READ, REACH, Sample
from memory.in_service import LIVE
from memory.models import Link, Memory, MemoryType, Outcome, Relation, Ruling, Status


class _Pair(NamedTuple):
    source: Memory
    target: Memory
    confidence: float


def contradictions(sample: Sample) -> Iterator[Finding]:
    for pair in _conflicts(sample):
        yield _conflict(pair, f"Two memories conflict: {subject_of(pair[:2])}")
    yield from map(_suspicion, _marked(sample))
    # What an agent has replaced on purpose is no news to it.
    for pair in _replacements(sample, Q(_ruled(Outcome.REPLACED))):
        yield _replacement(pair, f"A newer memory has replaced an older: {subject_of(pair[:2])}")


def divergence(sample: Sample) -> Iterator[Finding]:
    between_agents = ~Q(source__agent_id=F("target__agent_id"))
    for pair in _conflicts(sample, between_agents):
        yield _conflict(pair, f"{listed(authors(pair[:2]))} disagree: {subject_of(pair[:2])}")
    yield from map(_suspicion, _marked(sample, ~Q(memory__agent_id=F("other__agent_id"))))
    yield from _opposite_outcomes(sample)
    is_correction = ~Q(_ruled(Outcome.MERGED, Outcome.CONSOLIDATED))
    for pair in _replacements(sample, between_agents, is_correction):
        new, old, _ = pair
        headline = f"{new.agent_id} has overruled {old.agent_id}: {subject_of([new, old])}"
        yield _replacement(pair, headline)


def _conflict(pair: _Pair, headline: str) -> Finding:
    first, second = sorted(pair[:2], key=lambda memory: memory.created_at)
    return Finding(
        headline=headline,
        what_happened=f"{first.agent_id} wrote {quote(first)}, "
        f"and {second.agent_id} wrote {quote(second)}.",
        why_it_matters="Both are live, so agents may act on either.",
        recommended_action="Find out which holds, and mark the other outdated.",
        confidence=round(pair.confidence, 2),
        sources=[first, second],
    )


def _suspicion(pair: _Pair) -> Finding:
    new, old, confidence = pair
    old_day, new_day = ((each.ts_valid_start or each.created_at).date() for each in (old, new))
    return Finding(
        headline=f"A memory has perhaps been replaced: {subject_of([old, new])}",
        what_happened=f"{new.agent_id} wrote {quote(new)} on {new_day}, which has perhaps "
        f"replaced {quote(old)}, by {old.agent_id} on {old_day}.",
        why_it_matters="Both are live, so agents may act on either.",
        recommended_action="If you know whether the earlier one still holds, say so.",
        confidence=round(0.75 * confidence, 2),
        sources=[old, new],
    )


def _replacement(pair: _Pair, headline: str) -> Finding:
    new, old, confidence = pair
    return Finding(
        headline=headline,
        # To quote the old one would bring it back into search results.
        what_happened=f"{new.agent_id} wrote {quote(new)}, which replaced what "
        f"{old.agent_id} wrote on {old.created_at.date()}.",
        why_it_matters="Work that began earlier may still rest on the old memory.",
        recommended_action="Check that the newer one is right, and what relied on the older.",
        # It is settled already, and so ranks below what is not.
        confidence=round(confidence / 2, 2),
        sources=[old, new],
    )


def _opposite_outcomes(sample: Sample) -> Iterator[Finding]:
    for group in groups_of(sample.recent(Q(memory_type=MemoryType.OUTCOME)), SAME_MATTER):
        # An agent that failed and then succeeded has learnt. It disagrees with nobody.
        latest = list({memory.agent_id: memory for memory in reversed(group)}.values())
        won, lost = list(filter(has_succeeded, latest)), list(filter(has_failed, latest))
        if won and lost:
            yield Finding(
                headline=f"Agents get opposite results: {subject_of(won + lost)}",
                what_happened=f"It worked for {listed(authors(won))}: {quote(won[0])}. "
                f"It failed for {listed(authors(lost))}: {quote(lost[0])}.",
                why_it_matters="One agent may know a step, or have a right, that another lacks.",
                recommended_action="Compare the two ways, and write down the one that works.",
                confidence=0.6,
                sources=won + lost,
            )


def _conflicts(sample: Sample, *conditions: Q) -> list[_Pair]:
    # A conflict that waits for a person is found however old its memories are.
    waiting = Ruling.objects.filter(outcome=Outcome.CONFLICT, ended_at=None).order_by("-id")[:REACH]
    sides = [sample.in_scope.filter(id__in=waiting.values(side)) for side in ("memory", "other")]
    near = sample.newest().union(*(side.values("id") for side in sides))
    live = sample.citable.filter(LIVE)
    links = Link.objects.filter(*conditions, relation=Relation.CONTRADICTS)
    return _pairs(sample, links.filter(source__in=live, target__in=live), near)


def _marked(sample: Sample, *conditions: Q) -> list[_Pair]:
    marks = Ruling.objects.filter(*conditions, outcome=Outcome.SUSPECTED, ended_at=None)
    near = marks.filter(Q(memory__in=sample.newest()) | Q(other__in=sample.newest()))
    found = list(near.order_by("-id")[: MOST_READ // 2])
    ends = sample.by_id([end for mark in found for end in (mark.memory_id, mark.other_id)])
    return [
        _Pair(ends[mark.other_id], ends[mark.memory_id], mark.confidence)
        for mark in found
        if mark.memory_id in ends and mark.other_id in ends
    ]


def _replacements(sample: Sample, *conditions: Q) -> list[_Pair]:
    links = Link.objects.filter(
        *conditions,
        relation=Relation.SUPERSEDES,
        source__in=sample.citable.filter(LIVE),
        target__in=sample.citable.filter(status=Status.OUTDATED),
    )
    return _pairs(sample, links, sample.newest())


def _ruled(*outcomes: Outcome) -> Exists:
    ends = {"memory": OuterRef("target"), "other": OuterRef("source")}
    return Exists(Ruling.objects.filter(**ends, outcome__in=outcomes, ended_at=None))


def _pairs(sample: Sample, links: QuerySet[Link], near: QuerySet[Memory, Any]) -> list[_Pair]:
    """The newest of the links that have an end in `near`. Two in both directions count once."""
    standing = links.filter(retracted_at=None)
    touching = standing.filter(source__in=near).union(standing.filter(target__in=near))
    found = {
        frozenset((link.source_id, link.target_id)): link
        for link in touching.order_by("-id")[: MOST_READ // 2]
    }
    ends = sample.by_id([end for pair in found for end in pair])
    return [
        _Pair(ends[link.source_id], ends[link.target_id], link.confidence)
        for pair, link in found.items()
        if pair <= ends.keys()
    ]

"""The focus `stale`: memories that are still handed out, and may no longer hold."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from knowledge.insights.findings import MOST_CITED, Finding, counted, quotes
from knowledge.insights.sample import Sample
from knowledge.insights.signs_of_age import EVENTS, UNUSED_AFTER, past_valid_time, unused
from memory.in_service import LIVE
from memory.models import Link, Memory, MemoryType, Relation, Status

_OPEN_TOO_LONG = timedelta(days=30)
# Two reported failures take a memory of the usual weight below this.
_DISCREDITED = 0.3


class _Sign(NamedTuple):
    condition: Q
    confidence: float
    label: str
    why_it_matters: str
    recommended_action: str


def stale(sample: Sample) -> Iterator[Finding]:
    """A finding for each sign. A memory is told of once, under the surest that it shows."""
    within_reach = sample.oldest_live().union(sample.newest())
    remaining = Memory.objects.filter(LIVE, id__in=within_reach).order_by("created_at", "id")
    for sign in _signs(sample):
        if found := sample.read(remaining.filter(sign.condition), MOST_CITED):
            yield Finding(
                headline=f"{counted(len(found), 'memory', 'memories')} {sign.label}",
                what_happened=f"The oldest first: {quotes(found)}.",
                why_it_matters=sign.why_it_matters,
                recommended_action=sign.recommended_action,
                confidence=sign.confidence,
                sources=found,
            )
            remaining = remaining.exclude(id__in=[memory.id for memory in found])


def _signs(sample: Sample) -> list[_Sign]:
    retired_sources = Link.objects.filter(
        source=OuterRef("id"),
        relation=Relation.DERIVED_FROM,
        target__in=sample.citable.filter(status__in=[Status.OUTDATED, Status.CANCELLED]),
        target__updated_at__gt=OuterRef("updated_at"),
    )
    is_open = Q(memory_type__in=[MemoryType.TASK, MemoryType.PLAN]) | Q(status=Status.PENDING)
    untouched = Q(pinned=False, updated_at__lt=timezone.now() - _OPEN_TOO_LONG)
    is_knowledge = ~Q(memory_type__in=EVENTS)
    return [
        _Sign(
            past_valid_time(),
            0.9,
            "past the end of the valid time",
            "Searches still return what was only true for a while.",
            "Mark each outdated, or extend its time.",
        ),
        _Sign(
            Q(Exists(retired_sources)),
            0.7,
            "derived from what has since been retired",
            "A conclusion may have fallen with its source.",
            "Check each against what replaced its source.",
        ),
        _Sign(
            is_knowledge & Q(pinned=False, weight__lt=_DISCREDITED),
            0.6,
            f"with a weight below {_DISCREDITED}",
            "A weight falls when work that relied on the memory fails.",
            "Correct each, or archive it.",
        ),
        _Sign(
            is_open & untouched,
            0.5,
            f"left open for over {_OPEN_TOO_LONG.days} days",
            "Agents may take up a task or a plan that is done or dropped.",
            "Archive what is done, and cancel what will not be.",
        ),
        _Sign(
            is_knowledge & unused(),
            0.4,
            f"neither recalled nor changed for {UNUSED_AFTER.days} days",
            "Nobody would have noticed if it had stopped being true.",
            "Pin what still matters, and archive the rest.",
        ),
    ]

"""Keeps postings and term counts in step with the memories."""

from collections import Counter
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import Sum

from core.sql import columns
from core.tokens import estimate_tokens
from governance.models import Visibility
from memory.indexing import traits
from memory.indexing.terms import text_terms
from memory.models import Memory, TermCount

# BM25's usual 0.75 suits documents. Among memories, a longer one more often just says more.
K1 = 1.2
B = 0.4
# Impact only shortlists, and is stored, so it cannot follow the tenant's true average length.
_TYPICAL_LENGTH = 25

EVERYONE = (None, TermCount.ALL_USERS)
"""The owners whose term counts add up to the whole tenant's."""

_ADD_POSTINGS = """
    INSERT INTO memory_posting (term, impact, memory_id)
    SELECT * FROM unnest(%s::text[], %s::smallint[], %s::uuid[])
"""
_REMOVE_POSTINGS = """
    DELETE FROM memory_posting WHERE (term, impact, memory_id) IN
        (SELECT * FROM unnest(%s::text[], %s::smallint[], %s::uuid[]))
"""
# In a fixed order, so that writers who share terms queue up and cannot deadlock.
_ADJUST_COUNTS = """
    INSERT INTO memory_termcount AS stored
        (term, visibility, fleet_id, agent_id, memories, occurrences)
    SELECT * FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[], %s::int[], %s::bigint[])
    ORDER BY 1 DESC, 2, 3, 4
    ON CONFLICT (term, visibility, fleet_id, agent_id) DO UPDATE
    SET memories = stored.memories + excluded.memories,
        occurrences = stored.occurrences + excluded.occurrences
"""


class _Counted(NamedTuple):
    term: str
    visibility: str
    fleet_id: str | None
    agent_id: str | None


def impact(frequency: int, length: int) -> int:
    return round(100 * frequency / (frequency + K1 * (1 - B + B * length / _TYPICAL_LENGTH))) + 1


class KeywordChanges:
    """Collects one transaction's changes to the index, to be saved just before its audit entry."""

    def __init__(self) -> None:
        self._postings: Counter[tuple[str, int, UUID]] = Counter()
        self._memories: Counter[_Counted] = Counter()
        self._occurrences: Counter[_Counted] = Counter()

    def add(self, memory: Memory, *, with_labels: bool) -> None:
        """Sets the memory's terms and traits, which the caller saves."""
        memory.terms = text_terms(memory.content, variants=True)
        if with_labels and memory.title_is_stated:
            memory.terms.update(text_terms(memory.title, variants=True))
        if with_labels and (tags := memory.tags + memory.learned_tags):
            memory.terms |= text_terms(" ".join(tags), variants=True)
        memory.term_total = memory.terms.total()
        traits.set_traits(memory)
        self._count(memory, +1)

    def remove(self, memory: Memory) -> None:
        """Call it before the memory changes, since that is how its postings are found."""
        if memory.terms is not None:
            self._count(memory, -1)
            memory.terms, memory.term_total = None, 0

    def keep(self, memory: Memory) -> None:
        """Counts a passage by the terms that it has already."""
        self._count(memory, +1)

    def take_added(self) -> list[tuple[str, int, UUID]]:
        """Hands over the new postings, which `save` then leaves out."""
        added = [posting for posting, change in self._postings.items() if change > 0]
        self._postings.clear()
        return added

    def subtract_stored_counts(self) -> None:
        """Once every passage has been counted, this leaves what the stored counts are off by."""
        stored = TermCount.objects.values_list(*_Counted._fields, "memories", "occurrences")
        for row in stored.iterator():
            counted = _Counted(*row[:-2])
            self._memories[counted] -= row[-2]
            self._occurrences[counted] -= row[-1]

    def changed_counts(self) -> list[tuple[Any, ...]]:
        return [
            (*counted, change, self._occurrences[counted])
            for counted, change in self._memories.items()
            if change or self._occurrences[counted]
        ]

    def save(self) -> None:
        added = [posting for posting, change in self._postings.items() if change > 0]
        removed = [posting for posting, change in self._postings.items() if change < 0]
        counts = self.changed_counts()
        with connection.cursor() as cursor:
            for statement, rows in (
                (_REMOVE_POSTINGS, removed),
                (_ADD_POSTINGS, added),
                (_ADJUST_COUNTS, counts),
            ):
                if rows:
                    cursor.execute(statement, columns(rows))
        if fewer := {counted.term for counted, change in self._memories.items() if change < 0}:
            TermCount.objects.filter(term__in=fewer, memories=0).delete()

    def _count(self, memory: Memory, sign: int) -> None:
        visibility = Visibility.AGENT if memory.hold else memory.visibility
        reader = memory.hold["by"] if memory.hold else memory.agent_id
        audience = (
            visibility,
            memory.fleet_id if visibility == Visibility.TEAM else None,
            reader if visibility == Visibility.AGENT else None,
        )
        terms: dict[str, int] = memory.terms or {}
        for term, frequency in terms.items():
            self._postings[term, impact(frequency, memory.term_total), memory.id] += sign
        totals = {
            TermCount.ALL_WORDS: memory.term_total,
            TermCount.ALL_TOKENS: estimate_tokens(memory.content),
        }
        if memory.speaker is not None:
            totals[TermCount.SPEAKER + memory.speaker] = 1
        for owner in (memory.user_key, TermCount.ALL_USERS) if memory.user_key else (None,):
            prefix = TermCount.of(owner)
            for term, frequency in (terms | totals).items():
                counted = _Counted(prefix + term, *audience)
                self._memories[counted] += sign
                self._occurrences[counted] += sign * frequency


def indexed_passages() -> int:
    counts = TermCount.objects.filter(
        term__in=[TermCount.of(each) + TermCount.ALL_WORDS for each in EVERYONE]
    )
    return int(counts.aggregate(total=Sum("memories", default=0))["total"])

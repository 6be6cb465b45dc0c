"""How common terms are among the memories that a reader can see."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from core.prepared import run_prepared
from core.sql import sql
from memory.indexing.keywords import EVERYONE
from memory.models import TermCount
from memory.search.scope import Scope

_COUNTS = """
    SELECT term, sum(memories * readable), sum(memories), sum(occurrences * readable)::bigint
    FROM (
        SELECT term, memories, occurrences, ({readable} IS TRUE)::int AS readable
        FROM memory_termcount WHERE term = ANY({terms}::text[]) OFFSET 0
    ) counts GROUP BY term
"""
_SPEAKERS = """
    SELECT DISTINCT substr(term, length(prefix) + 1) FROM unnest({prefixes}::text[]) prefix,
    LATERAL (
        SELECT term FROM memory_termcount
        WHERE term > prefix AND term < rtrim(prefix) || '!' AND ({readable}) IS TRUE
        GROUP BY term LIMIT {most}
    ) named
"""


class Count(NamedTuple):
    readable: int = 0
    stored: int = 0
    """Hidden memories too. It may steer how an index is read, but never a score."""
    occurrences: int = 0

    def rarity(self, everything: "Count") -> float:
        return math.log(1 + (everything.readable - self.readable + 0.5) / (self.readable + 0.5))


class Vocabulary(Protocol):
    """The words and speakers of all that a reader may see, whatever a search's filters."""

    scope: Scope

    def counts(self, terms: Iterable[str]) -> dict[str, Count]:
        """Unknown terms are left out."""

    def speakers(self, most: int) -> list[str]:
        """If there are more than so many, it gives at least one more."""


def tokens_in(scope: Scope) -> int:
    """What all that the reader may see would take in a prompt."""
    return counts_of(scope, [TermCount.ALL_TOKENS]).get(TermCount.ALL_TOKENS, Count()).occurrences


def counts_of(scope: Scope, terms: Iterable[str]) -> dict[str, Count]:
    """Of those that the reader has at all."""
    owners = {*scope.owners, *EVERYONE}
    asked = {TermCount.of(owner) + term: (owner, term) for term in terms for owner in owners}
    rows = run_prepared(sql(_COUNTS, readable=scope.term_counts, terms=list(asked)))
    counts: dict[str, Count] = {}
    for counted, readable, stored, occurrences in rows:
        owner, term = asked[counted]
        is_own, so_far = owner in scope.owners, counts.get(term, Count())
        counts[term] = Count(
            so_far.readable + readable * is_own,
            so_far.stored + stored * (owner in EVERYONE),
            so_far.occurrences + occurrences * is_own,
        )
    return {term: count for term, count in counts.items() if count.readable}


def speakers_in(scope: Scope, most: int) -> list[str]:
    prefixes = [TermCount.of(owner) + TermCount.SPEAKER for owner in scope.owners]
    asked = sql(_SPEAKERS, prefixes=prefixes, readable=scope.term_counts, most=most + 1)
    return [name for (name,) in run_prepared(asked)]

"""How common terms are among the memories that a reader can see."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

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


class Count(NamedTuple):
    readable: int = 0
    stored: int = 0
    """Hidden memories too. It may steer how an index is read, but never a score."""
    occurrences: int = 0

    def rarity(self, everything: "Count") -> float:
        return math.log(1 + (everything.readable - self.readable + 0.5) / (self.readable + 0.5))


Counting = Callable[[Iterable[str]], dict[str, Count]]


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

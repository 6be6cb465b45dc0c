"""A second hop: the memories that share a rare name with a best hit, and may answer the rest.

It reads the hits' own words, so it also follows titles and other names that are no entities.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from core.prepared import run_prepared
from core.sql import sql
from memory.indexing.subjects import Name, key_of, names_in
from memory.indexing.terms import query_terms
from memory.search.counts import counts_of
from memory.search.plan import Plan
from memory.search.scope import Scope

_MOST_NAMES = 24
"""Of each hit, the rarest first."""
_RARE = 60
"""A name is looked for inside memories if no more than this many have its rarest word."""
_LARGEST_CROWD = 12
_MOST_TIES = 48
_SCANNED = 400

_CONTENTS = "SELECT id, content FROM memory_memory WHERE id = ANY({ids}::uuid[])"
_SHARING = f"""
    SELECT place, sharer.* FROM unnest({{keys}}::bigint[], {{names}}::text[], {{rarest}}::text[])
    WITH ORDINALITY wanted (key, name, word, place), LATERAL ((
        SELECT id::text, true FROM (
            SELECT id AS memory_id FROM memory_memory WHERE subject = key LIMIT {_SCANNED}
        ) beginning, LATERAL ({{kept}}) kept LIMIT {_LARGEST_CROWD + 2}
    ) UNION ALL (
        SELECT id::text, false FROM (
            SELECT memory_id FROM memory_posting WHERE term = word LIMIT {_SCANNED}
        ) naming, LATERAL ({{kept}}) kept LIMIT {_LARGEST_CROWD + 2}
    )) sharer
"""
_KEPT = """
    SELECT id FROM memory_memory WHERE id = memory_id AND ({scope}) IS TRUE
    AND run_position IS NULL AND terms ?& string_to_array(name, ' ') OFFSET 0
"""


class Tie(NamedTuple):
    id: str
    hit: str
    shares: float
    """1 if it alone shares the name with the hit, and less for each that also does."""
    begins: float
    """The same among those that begin with the name, or 0."""


def ties_of(plan: Plan, scope: Scope, hits: Sequence[UUID]) -> list[Tie]:
    asked = set(query_terms(plan.query))
    names = {
        str(id): [name for name in names_in(content) if not asked.issuperset(name)]
        for id, content in run_prepared(sql(_CONTENTS, ids=list(hits)))
    }
    if not any(names.values()):
        return []
    counts = counts_of(scope, {term for each in names.values() for name in each for term in name})

    def rarest(name: Name) -> tuple[int, str]:
        return min((counts[term].readable if term in counts else 0, term) for term in name)

    wanted = []
    for hit, own in sorted(names.items()):
        shared = sorted((rarest(name), name) for name in own if rarest(name)[0] > 1)
        wanted += [
            (hit, name, word if n <= _RARE else None) for (n, word), name in shared[:_MOST_NAMES]
        ]
    if not wanted:
        return []
    in_scope = scope.passages
    if scope.yields:
        in_scope = sql("{in_scope} AND status <> 'outdated'", in_scope=in_scope)
    statement = sql(
        _SHARING,
        keys=[key_of(name) for _, name, _ in wanted],
        names=[" ".join(name) for _, name, _ in wanted],
        rarest=[word for *_, word in wanted],
        kept=sql(_KEPT, scope=in_scope),
    )
    crowds = defaultdict(list)
    for place, id, begins in run_prepared(statement):
        if id != (hit := wanted[place - 1][0]):
            crowds[hit, place, begins].append(id)
    ties: dict[tuple[str, str], Tie] = {}
    for (hit, _, begins), ids in crowds.items():
        strength = len(ids) ** -0.5
        for id in ids if len(ids) <= _LARGEST_CROWD else []:
            so_far = ties.get((id, hit), Tie(id, hit, 0, 0))
            ties[id, hit] = Tie(
                id, hit, max(so_far.shares, strength), max(so_far.begins, strength * begins)
            )
    return sorted(ties.values(), key=lambda tie: (tie.shares + tie.begins, tie))[-_MOST_TIES:]

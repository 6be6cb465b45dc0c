"""A second hop: the memories that share a rare name with a best hit, and may answer the rest.

It reads the hits' own words, so it also follows titles and other names that are no entities.
"""

from collections.abc import Mapping
from typing import NamedTuple
from uuid import UUID

from memory.indexing.subjects import Name, names_in
from memory.indexing.terms import query_terms
from memory.search.index import Index, Sought
from memory.search.plan import Plan

_MOST_NAMES = 24
"""Of each hit, the rarest first."""
_RARE = 60
"""A name is looked for inside memories if no more than this many have its rarest word."""
_LARGEST_CROWD = 12
_MOST_TIES = 48


class Tie(NamedTuple):
    id: UUID
    hit: UUID
    shares: float
    """1 if it alone shares the name with the hit, and less for each that also does."""
    begins: float
    """The same among those that begin with the name, or 0."""


def ties_of(plan: Plan, index: Index, contents: Mapping[UUID, str]) -> list[Tie]:
    asked = set(query_terms(plan.query))
    names = {
        id: [name for name in names_in(content) if not asked.issuperset(name)]
        for id, content in contents.items()
    }
    if not any(names.values()):
        return []
    counts = index.counts({term for each in names.values() for name in each for term in name})

    def rarest(name: Name) -> tuple[int, str]:
        return min((counts[term].readable if term in counts else 0, term) for term in name)

    wanted = []
    for hit, own in sorted(names.items()):
        shared = sorted((rarest(name), name) for name in own if rarest(name)[0] > 1)
        wanted += [
            (hit, Sought(name, word if n <= _RARE else None))
            for (n, word), name in shared[:_MOST_NAMES]
        ]
    if not wanted:
        return []
    ties: dict[tuple[UUID, UUID], Tie] = {}
    sharers = index.sharers([sought for _, sought in wanted], _LARGEST_CROWD + 2)
    crowds = [
        (hit, begins, [id for id in ids if id != hit])
        for (hit, _), found in zip(wanted, sharers, strict=True)
        for begins, ids in ((True, found.beginning), (False, found.naming))
    ]
    for hit, begins, ids in crowds:
        for id in ids if len(ids) <= _LARGEST_CROWD else []:
            strength = len(ids) ** -0.5
            so_far = ties.get((id, hit), Tie(id, hit, 0, 0))
            ties[id, hit] = Tie(
                id, hit, max(so_far.shares, strength), max(so_far.begins, strength * begins)
            )
    return sorted(ties.values(), key=lambda tie: (tie.shares + tie.begins, tie))[-_MOST_TIES:]

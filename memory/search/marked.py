"""A memory that has perhaps been replaced comes just below the later one."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from uuid import UUID

from memory.replies import MemoryReply
from memory.search.index import Index
from memory.search.plan import Plan
from memory.search.ranking import Hit

_STEP = 0.001


def with_later_ones(
    plan: Plan,
    index: Index,
    hits: list[MemoryReply],
    load: Callable[[list[Hit]], list[MemoryReply]],
    size: int,
) -> list[MemoryReply]:
    """A later one that has not made the page joins it, if it is in scope."""
    later_of = {
        hit.id: hit.perhaps_replaced_by
        for hit in hits
        if hit.perhaps_replaced_by and hit.perhaps_replaced_at
        # It is no news to a question about the time before it.
        if index.scope.moment is None or hit.perhaps_replaced_at <= index.scope.moment
    }
    if not later_of:
        return hits
    known = {hit.id: hit for hit in hits}
    # Worst first, so that each takes the score of the best hit that it may have replaced.
    bequests = {later_of[hit.id]: hit for hit in reversed(hits) if hit.id in later_of}
    lacking = {id: hit for id, hit in bequests.items() if id not in known}
    known |= {hit.id: hit for hit in load(_as_hits(plan, index, lacking))} if lacking else {}

    # One step only, so that however long a chain is, the best match stays on the page.
    page: dict[UUID, MemoryReply] = {}
    for hit in hits:
        later = known.get(later_of.get(hit.id, hit.id), hit)
        pair = [later, hit] if _may_lead(later, hit) else [hit, later]
        page |= {each.id: each for each in pair}
    page = dict(list(page.items())[:size])

    above = {}
    for id, later_id in later_of.items():
        if id in page and later_id in page and _may_lead(page[later_id], page[id]):
            above[id] = later_id
    return _rescored(list(_grouped(page, above)))


def _may_lead(later: MemoryReply, earlier: MemoryReply) -> bool:
    """Or anyone could get above a trusted fact by writing nearly the same."""
    return later.agent_trust >= earlier.agent_trust and not earlier.pinned


def _as_hits(plan: Plan, index: Index, bequests: dict[UUID, MemoryReply]) -> list[Hit]:
    pool, floor = index.fetch(plan, bequests), plan.profile.min_similarity
    cosines = {pool.id_at(row): pool.cosine_at(row) for row in range(pool.size)}
    return [
        _heir(id, cosine, bequests[id])
        for id, cosine in cosines.items()
        if cosine is None or floor is None or cosine >= floor
    ]


def _heir(id: UUID, cosine: float | None, earlier: MemoryReply) -> Hit:
    score, relevance = earlier.score or 0, earlier.relevance or 0
    return Hit(
        id, score, cosine, {"succession": score}, relevance, tuple(earlier.lacks), injected=True
    )


def _grouped(page: dict[UUID, MemoryReply], above: dict[UUID, UUID]) -> Iterator[list[MemoryReply]]:
    """Each later one with those below it, at the place of the best among them."""
    below = defaultdict(list)
    for id in page:
        if id in above:
            below[above[id]].append(id)
    left = dict(page)

    def group(id: UUID) -> list[MemoryReply]:
        own = left.pop(id, None)
        return [own, *(hit for each in below[id] for hit in group(each))] if own else []

    for id in page:
        chain = [id]
        while chain[-1] in above and above[chain[-1]] not in chain:
            chain.append(above[chain[-1]])
        if found := group(chain[-1]):
            yield found


def _rescored(groups: list[list[MemoryReply]]) -> list[MemoryReply]:
    """So that the scores still give the order."""
    ceiling = math.inf
    for group in groups:
        best = max(hit.score or 0 for hit in group)
        for hit in group:
            ceiling = min(best, ceiling)
            if hit.score_parts is not None and hit.score != ceiling:
                hit.score_parts["succession"] = 0
                hit.score_parts["succession"] = ceiling - sum(hit.score_parts.values())
            hit.score = ceiling
            ceiling -= _STEP * (len(group) > 1)
    return [hit for group in groups for hit in group]

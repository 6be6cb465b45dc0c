"""A question in yesterday's words should get today's answer."""

from dataclasses import replace
from uuid import UUID

from core.actor import Actor
from memory.models import Memory, Relation
from memory.search.index import Index
from memory.search.plan import Plan
from memory.search.pool import Pool
from memory.search.ranking import Hit
from memory.selectors import visible_links, whole_ids


def yield_to_successors(
    actor: Actor, plan: Plan, index: Index, hits: list[Hit], replaced: list[Hit]
) -> list[Hit]:
    """Each replaced memory hands its score to its current successor, if that is in scope."""
    wholes = whole_ids([hit.id for hit in replaced])
    # Worst first, so that a long memory keeps the score of its best chunk.
    bequests = {wholes[hit.id]: hit for hit in reversed(replaced) if hit.id in wholes}
    inherited: dict[UUID, Hit] = {}
    for _ in range(plan.profile.graph_max_hops):
        bequests = {
            link.source_id: bequests[link.target_id]
            for link in visible_links(actor, bequests)
            if link.relation == Relation.SUPERSEDES and link.target_id in bequests
        }
        for heir, bequest in bequests.items():
            inherited[heir] = max(bequest, inherited.get(heir, bequest), key=lambda hit: hit.score)
    if not inherited:
        return hits

    page = {hit.id: hit for hit in hits}
    pool, rows = _best_passages(plan, index, list(inherited), page)
    for whole, row in rows.items():
        heir, cosine, floor = pool.id_at(row), pool.cosine_at(row), plan.profile.min_similarity
        too_far = cosine is not None and floor is not None and cosine < floor
        bequest, own = inherited[whole], page.get(heir)
        if pool.is_outdated[row] or too_far or (own and own.score > bequest.score):
            continue
        earned = own or Hit(heir, 0.0, cosine, {}, 0.0, bequest.lacks, injected=True)
        parts = earned.parts | {"succession": bequest.score - earned.score}
        page[heir] = replace(
            earned,
            score=bequest.score,
            parts=parts,
            relevance=max(earned.relevance, bequest.relevance),
        )
    best = sorted(page.values(), key=lambda hit: (hit.score, hit.id), reverse=True)
    return best[: plan.profile.top_k]


def _best_passages(
    plan: Plan, index: Index, wholes: list[UUID], page: dict[UUID, Hit]
) -> tuple[Pool, dict[UUID, int]]:
    """For each memory its own row or, if it is long, that of the chunk which speaks for it."""
    chunks = Memory.objects.filter(parent__in=wholes).values_list("id", "parent")
    parents = {id: id for id in wholes} | dict(chunks)
    pool = index.fetch(plan, parents)
    ids = list(map(pool.id_at, range(pool.size)))
    worst_first = sorted(
        range(pool.size), key=lambda row: (ids[row] in page, pool.cosine_at(row) or 0, ids[row])
    )
    return pool, {parents[ids[row]]: row for row in worst_first}

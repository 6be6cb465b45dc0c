"""A question in yesterday's words should get today's answer."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from core.actor import Actor
from core.sql import sql
from memory.models import Relation, Status
from memory.search import pool
from memory.search.plan import Plan
from memory.search.ranking import Hit
from memory.search.scope import Scope
from memory.selectors import visible_links, whole_ids


def yield_to_successors(
    actor: Actor, plan: Plan, scope: Scope, hits: list[Hit], replaced: list[Hit]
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
    for whole, row in _best_passages(plan, scope, list(inherited), page).items():
        heir, cosine, floor = UUID(row[0]), row[pool.COSINE], plan.profile.min_similarity
        too_far = cosine is not None and floor is not None and cosine < floor
        bequest, own = inherited[whole], page.get(heir)
        if row[pool.STATUS] == Status.OUTDATED or too_far or (own and own.score > bequest.score):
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
    plan: Plan, scope: Scope, wholes: list[UUID], page: dict[UUID, Hit]
) -> dict[UUID, Any]:
    """For each memory its own row or, if it is long, that of the chunk which speaks for it."""
    where = "(id = ANY({ids}) OR parent_id = ANY({ids})) AND {scope}"
    rows = {
        UUID(r[0]): r
        for r in pool.select(plan, sql(where, ids=wholes, scope=scope.passages)).rows()
    }
    parents = whole_ids(rows)
    worst_first = sorted(parents, key=lambda id: (id in page, rows[id][pool.COSINE] or 0, id))
    return {parents[id]: rows[id] for id in worst_first}

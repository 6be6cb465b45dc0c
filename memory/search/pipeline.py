"""The search pipeline: plan the query, gather candidates within the reader's rights, score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core.actor import Actor
from memory import usage
from memory.indexing.keywords import K1, B
from memory.redacting import redact_text
from memory.replies import MemoryReply, describe
from memory.search.candidates import gather
from memory.search.plan import Plan, plan_query
from memory.search.request import SearchRequest
from memory.search.scope import scope_of
from memory.selectors import readable_memories


@dataclass(frozen=True)
class Results:
    plan: Plan
    hits: list[MemoryReply]
    tracked: bool
    diagnostic: dict[str, Any] | None


def search(*, actor: Actor, request: SearchRequest) -> Results:
    scope = scope_of(actor, request)
    plan = plan_query(redact_text(request.query), scope, request.top_k)
    pool = gather(plan, scope)

    rarities = np.array([term.rarity for term in plan.terms])
    norm = K1 * (1 - B + B * pool.lengths / plan.average_length)
    bm25 = (pool.frequencies / (pool.frequencies + norm[:, None])) @ rarities
    has_vector = ~np.isnan(pool.cosines)
    parts = {
        "vector": np.where(has_vector, pool.cosines, 0.3 * (bm25 > 0)),
        "keywords": bm25 / max(rarities.sum(), 1e-9),
    }
    scores = np.sum(list(parts.values()), axis=0)
    eligible = has_vector | (bm25 > 0)
    if request.min_similarity is not None:
        eligible &= ~(pool.cosines < request.min_similarity)
    order = sorted(np.flatnonzero(eligible), key=lambda i: (scores[i], pool.ids[i]), reverse=True)
    best = {pool.ids[i]: i for i in order[: request.top_k]}

    found = readable_memories(actor).defer("terms").in_bulk(best)
    hits = describe(actor, [found[memory_id] for memory_id in best if memory_id in found])
    for hit in hits:
        i = best[hit.id]
        hit.similarity = float(pool.cosines[i]) if has_vector[i] else None
        hit.score = float(scores[i])
        if request.diagnostic:
            hit.score_parts = {name: float(values[i]) for name, values in parts.items()}

    tracked = actor.agent is not None and not request.diagnostic
    if tracked:
        usage.count_later([hit.id for hit in hits])
    diagnostic = {"terms": [term.text for term in plan.terms], "candidates": len(pool.ids)}
    return Results(plan, hits, tracked, diagnostic if request.diagnostic else None)

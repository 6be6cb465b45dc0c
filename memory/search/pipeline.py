"""The search pipeline: plan the query, gather candidates within the reader's rights, rank, load."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import UUID

from core.actor import Actor
from governance.metering import meter_for
from inference import configured
from inference.errors import ModelUnavailable, warn_of
from memory import usage
from memory.models import Memory
from memory.replies import MemoryReply
from memory.search import past, reranking, signals
from memory.search.expansion import expand
from memory.search.index import Index
from memory.search.leads import Leads
from memory.search.loading import Loader
from memory.search.marked import with_later_ones
from memory.search.plan import Plan, plan_query
from memory.search.profile import MIN_RELEVANCE, profile_of
from memory.search.ranking import MOST_PENALTY, Hit, Ranking, rank
from memory.search.request import SearchRequest
from memory.search.resident_index import ResidentIndex
from memory.search.scope import Scope, scope_of
from memory.search.stored_index import SHORTLIST, StoredIndex
from memory.search.succession import yield_to_successors
from tenants.limits import Meter, require_quota


@dataclass(frozen=True)
class Results:
    plan: Plan
    scope: Scope
    hits: list[MemoryReply]
    memories: dict[UUID, Memory]
    diagnostic: dict[str, Any] | None
    reranker_failed: bool
    took_ms: float


def search(*, actor: Actor, request: SearchRequest, scope: Scope | None = None) -> Results:
    """Finds memories. The caller passes those that it hands on to `hand_over`."""
    started = time.perf_counter()
    if request.is_metered():
        require_quota(Meter.SEARCHES)
    scope = scope or scope_of(actor, request)
    index = ResidentIndex.of(scope, only_reads=request.is_metered()) or StoredIndex(scope)
    plan = plan_query(request, index, profile_of(actor))
    top_k, reranker = plan.profile.top_k, configured.reranker() if request.rerank else None
    if reranker is not None:
        deeper = plan.profile.model_copy(update={"top_k": max(top_k, reranking.DEPTH)})
        plan = replace(plan, profile=deeper)
    loader = Loader(actor, scope)
    ranking, hits = best_hits(actor, request, plan, index, loader)

    load = partial(loader.replies, explain=request.explains())
    replies = load(hits)
    reranker_failed = False
    if reranker is not None and len(replies) > 1:
        try:
            replies = reranking.rerank(reranker, plan.query, replies)
        except ModelUnavailable as error:
            warn_of(error)
            reranker_failed = True
    replies = with_later_ones(plan, index, replies[:top_k], load, top_k)

    if request.is_metered():
        meter_for(actor, Meter.SEARCHES)
    diagnostic = _diagnostic(plan, index, ranking) if request.diagnostic else None
    took_ms = 1000 * (time.perf_counter() - started)
    return Results(plan, scope, replies, loader.described, diagnostic, reranker_failed, took_ms)


def best_hits(
    actor: Actor, request: SearchRequest, plan: Plan, index: Index, loader: Loader
) -> tuple[Ranking, list[Hit]]:
    scope, leads = index.scope, Leads()
    pool = past.with_earlier_texts(plan, scope, index.gather(plan))
    first = ranking = rank(plan, pool, leads, yields=scope.yields)
    if _is_crowded(plan, ranking) and pool.size < plan.words.readable:
        pool = past.with_earlier_texts(plan, scope, index.gather(plan, is_crowded=True))
        ranking = rank(plan, pool, leads, yields=scope.yields)
    if request.expands():
        ranking = expand(actor, plan, index, loader, ranking, leads)
    # Only now, since an alias may make a candidate relevant. Keywords alone cannot rule one out.
    least = plan.profile.min_relevance if request.is_metered() and plan.vector is not None else 0
    replaced = first.replaced
    if any(hit.relevance < least for hit in ranking.hits):
        ranking = ranking.above(least)
        replaced = list({hit.id: hit for hit in replaced + ranking.replaced}.values())
    if replaced := [hit for hit in replaced if hit.relevance >= least]:
        return ranking, yield_to_successors(actor, plan, index, ranking.hits, replaced)
    return ranking, ranking.hits


def hand_over(actor: Actor, through: str, results: Results, given: list[MemoryReply]) -> bool:
    """Logs what the reader got. Returns whether that counts as a use."""
    is_use = actor.agent is not None and results.diagnostic is None
    memories = [results.memories[reply.id] for reply in given]
    usage.note_given(
        actor,
        through,
        memories,
        query=results.plan.query,
        took_ms=results.took_ms,
        found_nothing=found_nothing(results),
        is_use=is_use,
    )
    return is_use


def found_nothing(results: Results) -> bool:
    """Even if the page was asked to be full. With the embedder down, nobody can tell."""
    if results.plan.profile.min_relevance > MIN_RELEVANCE:
        # It wanted only sure hits, as a hook does for each prompt, which is seldom a question.
        return False
    best = max((hit.relevance or 0 for hit in results.hits), default=0)
    return best < MIN_RELEVANCE and not results.plan.is_degraded


def _is_crowded(plan: Plan, ranking: Ranking) -> bool:
    """Whether repeats or old versions may have filled the shortlists, and kept the rest out."""
    repeats = sum(hit.parts["repetition"] == -MOST_PENALTY for hit in ranking.hits)
    many_copies = sum(hit.copies for hit in ranking.hits) > plan.profile.top_k + SHORTLIST // 2
    return repeats > 0 or many_copies or len(ranking.replaced) >= plan.profile.top_k


def _diagnostic(plan: Plan, index: Index, ranking: Ranking) -> dict[str, Any]:
    return {
        "terms": [term.text for term in plan.terms],
        "speakers": list(plan.speakers),
        "period": plan.period and [plan.period.first, plan.period.last],
        "candidates": ranking.pool.size,
        "resident": isinstance(index, ResidentIndex),
        "clues": ranking.scores.judged.clues if ranking.scores else {},
        "weights": {s.__name__: weight for s, weight in signals.weights(plan.profile).items()},
    }

import time
from typing import Annotated, Any
from uuid import UUID

from django.urls import path
from pydantic import Field, StrictBool
from rest_framework.views import APIView

from core.actor import Actor, Credential
from core.api.endpoint import endpoint
from core.errors import Invalid
from core.schema import Name, Output, TenantInput
from core.tokens import estimate_tokens
from governance import consulting
from governance.identity import act_as, enrol, save_enrolment_now
from inference.errors import ModelUnavailable, warn_of
from memory.policy import recall_settings
from memory.replies import MemoryReply
from memory.search.briefing import write_brief
from memory.search.counts import tokens_in
from memory.search.packing import MIN_BUDGET, NOTHING, UNREAD, Context, pack
from memory.search.pipeline import Results, hand_over, search
from memory.search.profile import MAX_TOP_K
from memory.search.request import SearchRequest
from tenants.limits import Rate

_TOKENS_A_HIT = 20


class SearchBody(SearchRequest, TenantInput):
    caller_agent_id: Name | None = None
    """With a tenant key, the agent whose rights apply."""
    filter_agent_id: Name | None = None
    """Only this agent's memories and, without another reader named, with its rights."""


class RecallBody(SearchBody):
    token_budget: Annotated[int, Field(strict=True, ge=MIN_BUDGET, le=100_000)] = 2000
    """The most that `summary` may take. If given without `top_k`, it alone sets how many hits."""
    brief: StrictBool = True
    """With false, `summary` quotes the hits even if there is an LLM to write a brief of them."""
    items_alias: StrictBool = True
    """With false, the reply does not repeat `memories` as `items`."""


class Caveat(Output):
    code: str
    message: str
    details: dict[str, Any] | None = None


_DEGRADED = Caveat(code="SEMANTIC_DEGRADED", message="The embedder is down: keywords only.")
_NOTHING_KNOWN = Caveat(code="NOTHING_KNOWN", message=NOTHING)
_UNREAD = Caveat(code="KEYWORDS_ONLY", message=UNREAD)
_NOT_RERANKED = Caveat(code="RERANK_SKIPPED", message="The reranker gave no answer in time.")


class SearchReply(Output):
    items: list[MemoryReply]
    recall_tracked: bool
    degraded: bool
    """True if the embedder was down, so that only keywords were matched."""
    warnings: list[Caveat] | None
    diagnostic: dict[str, Any] | None


class RecallReply(Output):
    query: str
    summary: str
    """The hits, best first, each quoted under its number, date and author. Or an LLM's brief."""
    is_brief: bool
    citations: list[UUID]
    """The memory behind [1], [2] and so on."""
    tokens: int
    history_tokens: int
    """What all that the reader may see would take."""
    memory_count: int
    memories: list[MemoryReply]
    """Oldest first."""
    items: list[MemoryReply] | None = Field(None, exclude_if=lambda items: items is None)
    degraded: bool
    warnings: list[Caveat] | None
    diagnostic: dict[str, Any] | None
    recall_ms: int


def _search(actor: Actor, body: SearchBody) -> tuple[Actor, Results]:
    actor = act_as(actor, body.caller_agent_id)
    if body.filter_agent_id is not None:
        if body.written_by not in (None, body.filter_agent_id):
            raise Invalid.field("written_by", "Names another author than filter_agent_id")
        if body.caller_agent_id is None or actor.credential is Credential.AGENT:
            actor = act_as(actor, body.filter_agent_id)
        body = body.model_copy(update={"written_by": body.filter_agent_id})
    if actor.agent is None or actor.agent.registered:
        return actor, search(actor=actor, request=body)
    actor = enrol(actor, body.fleet_ids[0] if body.fleet_ids else None)
    results = search(actor=actor, request=body)
    save_enrolment_now(actor)
    return actor, results


def _state(results: Results, *caveats: Caveat) -> dict[str, Any]:
    degraded = results.plan.is_degraded
    warnings = [_DEGRADED] * degraded
    if not results.hits and not degraded:
        warnings.append(_UNREAD if results.plan.vector is None else _NOTHING_KNOWN)
    warnings += [_NOT_RERANKED] * results.reranker_failed + [*caveats]
    return {"degraded": degraded, "warnings": warnings or None, "diagnostic": results.diagnostic}


def find(actor: Actor, body: SearchBody) -> SearchReply:
    actor, results = _search(actor, body)
    tracked = hand_over(actor, "search", results, results.hits)
    return SearchReply(items=results.hits, recall_tracked=tracked, **_state(results))


def recall(actor: Actor, body: RecallBody) -> RecallReply:
    started = time.perf_counter()
    if body.top_k is None and "token_budget" in body.model_fields_set:
        top_k = min(MAX_TOP_K, body.token_budget // _TOKENS_A_HIT)
        body = body.model_copy(update={"top_k": top_k})
    actor, results = _search(actor, body)
    context = pack(results.plan, results.hits, body.token_budget)
    if not recall_settings.current().enabled:
        context = Context("", results.hits)
    hand_over(actor, "recall", results, context.cited)
    brief, caveats = None, []
    if body.brief and context.text and context.cited and consulting.tiers():
        try:
            brief = write_brief(results.plan.query, context, body.token_budget)
        except ModelUnavailable as error:
            warn_of(error)
            caveats = [Caveat(code="BRIEF_SKIPPED", message=str(error))]
    memories = sorted(context.cited, key=lambda hit: hit.ts_valid_start or hit.created_at)
    return RecallReply(
        query=results.plan.query,
        summary=brief or context.text,
        is_brief=brief is not None,
        citations=[memory.id for memory in context.cited],
        tokens=estimate_tokens(brief or context.text),
        history_tokens=tokens_in(results.scope),
        memory_count=len(memories),
        memories=memories,
        items=memories if body.items_alias else None,
        recall_ms=round((time.perf_counter() - started) * 1000),
        **_state(results, *caveats),
    )


class SearchView(APIView):
    rate = Rate.SEARCH

    @endpoint("search", changes=False)
    def post(self, actor: Actor, body: SearchBody) -> SearchReply:
        """Find memories by meaning and by keyword, best first."""
        return find(actor, body)


class RecallView(APIView):
    rate = Rate.SEARCH

    @endpoint("recall", changes=False)
    def post(self, actor: Actor, body: RecallBody) -> RecallReply:
        """Search, and get the hits as context for a prompt."""
        return recall(actor, body)


urlpatterns = [
    path("search", SearchView.as_view()),
    path("recall", RecallView.as_view()),
]

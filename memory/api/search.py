import time
from typing import Any

from pydantic import Field, StrictBool
from rest_framework.views import APIView

from core.actor import Actor, Credential
from core.api.endpoint import endpoint
from core.errors import Invalid
from core.schema import Name, Output, TenantInput
from governance.identity import act_as, enrol
from memory.replies import MemoryReply
from memory.search.pipeline import Results, search
from memory.search.request import SearchRequest
from memory.search.summary import summarise


class SearchBody(SearchRequest, TenantInput):
    caller_agent_id: Name | None = None
    """With a tenant key, the agent whose rights apply."""
    filter_agent_id: Name | None = None
    """Only this agent's memories and, without another reader named, with its rights."""


class RecallBody(SearchBody):
    items_alias: StrictBool = True
    """With false, the reply does not repeat `memories` as `items`."""


class Caveat(Output):
    code: str
    message: str
    details: dict[str, Any] | None = None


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
    memory_count: int
    memories: list[MemoryReply]
    """Oldest first."""
    items: list[MemoryReply] | None = Field(None, exclude_if=lambda items: items is None)
    degraded: bool
    warnings: list[Caveat] | None
    diagnostic: dict[str, Any] | None
    recall_ms: int


def _search(actor: Actor, body: SearchBody) -> Results:
    actor = act_as(actor, body.caller_agent_id)
    if body.filter_agent_id is not None:
        if body.written_by not in (None, body.filter_agent_id):
            raise Invalid.field("written_by", "Names another author than filter_agent_id")
        if body.caller_agent_id is None or actor.credential is Credential.AGENT:
            actor = act_as(actor, body.filter_agent_id)
        body = body.model_copy(update={"written_by": body.filter_agent_id})
    return search(actor=enrol(actor, body.fleet_ids[0] if body.fleet_ids else None), request=body)


def _state(results: Results) -> dict[str, Any]:
    degraded = results.plan.vector is None
    caveat = Caveat(code="SEMANTIC_DEGRADED", message="The embedder is down: keywords only.")
    return {
        "degraded": degraded,
        "warnings": [caveat] if degraded else None,
        "diagnostic": results.diagnostic,
    }


class SearchView(APIView):
    @endpoint("search")
    def post(self, actor: Actor, body: SearchBody) -> SearchReply:
        """Find memories by meaning and by keyword, best first."""
        results = _search(actor, body)
        return SearchReply(items=results.hits, recall_tracked=results.tracked, **_state(results))


class RecallView(APIView):
    @endpoint("recall")
    def post(self, actor: Actor, body: RecallBody) -> RecallReply:
        """Search, and get the hits as context for a prompt."""
        started = time.perf_counter()
        results = _search(actor, body)
        memories = sorted(results.hits, key=lambda hit: hit.ts_valid_start or hit.created_at)
        return RecallReply(
            query=results.plan.query,
            summary=summarise(results),
            memory_count=len(memories),
            memories=memories,
            items=memories if body.items_alias else None,
            recall_ms=round((time.perf_counter() - started) * 1000),
            **_state(results),
        )

from typing import Annotated, Literal, Self
from uuid import UUID

from django.urls import path
from pydantic import Field, StrictBool, model_validator
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Input, Label, Moment
from governance.access import Action
from governance.identity import act_as
from knowledge.causes.answers import Inquiry, ask, directions_of, intent_of
from knowledge.causes.questions import Answer, Facets, Intent, K
from knowledge.causes.sources import Hydrated, Hydration, hydrate
from knowledge.causes.walker import MAX_DEPTH, Direction
from memory.parameters import Acting
from memory.search.request import Query
from tenants.limits import Rate

# How many results, how many hops, and whether source turns come with them.
_EFFORTS = {"low": (8, 1, False), "medium": (12, 3, True), "high": (20, MAX_DEPTH, True)}
_BOTH: list[Direction] = ["causes", "effects"]


class AnchorSearch(Facets):
    query_text: Query
    k: K = 10


class AnchorBody(Acting):
    request: AnchorSearch
    explain: StrictBool = False


class Trace(Input):
    query: Query | None = None
    anchor_ids: Annotated[list[UUID], Field(max_length=20)] = []
    """Memories to start from, in place of what `query` finds."""
    direction: Literal["causes", "effects", "both"] | None = None
    """Taken from the wording of `query` if left out, or else both."""
    k: K = 8
    max_depth: Annotated[int, Field(strict=True, ge=1, le=MAX_DEPTH)] = MAX_DEPTH
    hydration: Hydration | None = None
    """If given, the results' source turns come too."""

    @model_validator(mode="after")
    def _starts_somewhere(self) -> Self:
        if self.query is None and not self.anchor_ids:
            raise ValueError("Give query or anchor_ids")
        return self

    def inquiry(self) -> Inquiry:
        named = [each for each in _BOTH if self.direction in (each, "both")]
        return Inquiry(
            "causal",
            self.k,
            self.query,
            self.anchor_ids,
            directions=named or directions_of(self.query or "") or _BOTH,
            depth=self.max_depth,
            hydration=self.hydration,
        )


class TraceBody(Trace, Acting):
    pass


class Execution(Input):
    raw_query: Query
    intent: Intent | None = None
    """Taken from the wording if left out. Only `causal` follows links."""
    k: K = 10
    grounding_mode: Literal["search_only", "prefer_grounded", "require_grounded"] = (
        "prefer_grounded"
    )
    """The last always follows links, and says `ask_clarifying` unless grounding is `full`."""
    facets: Facets = Facets()
    as_of: Moment | None = None
    hydration: Hydration | None = None


class ExecuteBody(Acting):
    request: Execution
    explain: StrictBool = False


class EffortBody(Acting):
    query: Query
    effort: Literal["low", "medium", "high"] = "medium"
    speaker: Label | None = None
    """Prefer what names this person."""
    as_of: Moment | None = None


class HydrateBody(Hydration, Acting):
    bead_ids: Annotated[list[UUID], Field(min_length=1, max_length=50)]
    max_beads: Annotated[int, Field(strict=True, ge=1, le=50)] = 50


class Asking(APIView):
    rate = Rate.SEARCH


class SearchView(Asking):
    @endpoint("search_anchors", changes=False)
    def post(self, actor: Actor, body: AnchorBody) -> Answer:
        """Search, and follow no link.

        Prefer `POST /search`.
        """
        asked = body.request
        inquiry = Inquiry("remember", asked.k, asked.query_text, facets=asked, explain=body.explain)
        return ask(actor=act_as(actor, body.agent_id), inquiry=inquiry)


class TraceView(Asking):
    @endpoint("trace", changes=False)
    def post(self, actor: Actor, body: TraceBody) -> Answer:
        """Follow causes or effects, from what a query finds or from given memories."""
        return ask(actor=act_as(actor, body.agent_id), inquiry=body.inquiry())


class ExecuteView(Asking):
    @endpoint("execute", changes=False)
    def post(self, actor: Actor, body: ExecuteBody) -> Answer:
        """Follow links if the question asks why, and otherwise search.

        Prefer `POST /memory/trace` or `POST /search`.
        """
        asked, is_required = body.request, body.request.grounding_mode == "require_grounded"
        intent = asked.intent or intent_of(asked.raw_query)
        traces = is_required or (intent == "causal" and asked.grounding_mode != "search_only")
        inquiry = Inquiry(
            intent,
            asked.k,
            asked.raw_query,
            directions=(directions_of(asked.raw_query) or ["causes"]) if traces else [],
            facets=asked.facets,
            as_of=asked.as_of,
            hydration=asked.hydration,
            needs_grounding=is_required,
            explain=body.explain,
        )
        return ask(actor=act_as(actor, body.agent_id), inquiry=inquiry)


class RecallView(Asking):
    @endpoint("recall_with_effort", changes=False)
    def post(self, actor: Actor, body: EffortBody) -> Answer:
        """Search and follow links, as far as `effort` says.

        Prefer `POST /memory/trace`.
        """
        k, depth, hydrates = _EFFORTS[body.effort]
        directions = directions_of(body.query)
        inquiry = Inquiry(
            intent_of(body.query),
            k,
            f"{body.speaker}: {body.query}"[:5000] if body.speaker else body.query,
            directions=directions or _BOTH,
            depth=depth,
            as_of=body.as_of,
            hydration=Hydration(max_beads=k) if hydrates else None,
        )
        return ask(actor=act_as(actor, body.agent_id), inquiry=inquiry)


class HydrateView(APIView):
    rate = Rate.READ

    @endpoint("hydrate", changes=False)
    def post(self, actor: Actor, body: HydrateBody) -> Hydrated:
        """Memories that were drawn from turns, with those turns and the ones around them."""
        actor = act_as(actor, body.agent_id)
        return hydrate(actor=actor, ids=body.bead_ids, options=body, action=Action.READ)


urlpatterns = [
    path("memory/search", SearchView.as_view()),
    path("memory/trace", TraceView.as_view()),
    path("memory/execute", ExecuteView.as_view()),
    path("memory/recall", RecallView.as_view()),
    path("memory/hydrate", HydrateView.as_view()),
]

import time
from uuid import UUID

from django.urls import path
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Name, Output
from governance.identity import act_as
from knowledge.insights.findings import Finding, counted
from knowledge.insights.health import HealthReport, health_of
from knowledge.insights.services import InsightRequest, Insights, generate_insights
from memory.parameters import Acting


class InsightBody(InsightRequest, Acting):
    pass


class FindingReply(Output):
    type: str
    """The focus."""
    headline: str
    what_happened: str
    why_it_matters: str
    recommended_action: str
    confidence: float
    """It ranks findings, and is no probability."""
    related_memory_ids: list[UUID]
    insight_memory_id: UUID | None
    """Null if the tenant's policy refused it, or it was stored once and dismissed."""
    title: str
    """This and the next two repeat the above, under the names that older clients read."""
    description: str
    recommendation: str


class InsightsReply(Output):
    focus: str
    scope: str
    memories_analyzed: int
    findings: list[FindingReply]
    summary: str
    insight_memory_ids: list[UUID]
    gate_rejected: int
    """How many of the findings have no memory."""
    insights_ms: int


def generate(actor: Actor, request: InsightRequest) -> InsightsReply:
    started = time.monotonic()
    insights = generate_insights(actor=actor, request=request)
    stored = [memory_id for _, memory_id in insights.findings if memory_id]
    return InsightsReply(
        focus=request.focus,
        scope=request.scope,
        memories_analyzed=insights.analysed,
        findings=[_reply(request.focus, *each) for each in insights.findings],
        summary=_summary(insights),
        insight_memory_ids=stored,
        gate_rejected=len(insights.findings) - len(stored),
        insights_ms=round(1000 * (time.monotonic() - started)),
    )


def _reply(focus: str, finding: Finding, memory_id: UUID | None) -> FindingReply:
    return FindingReply(
        type=focus,
        headline=finding.headline,
        what_happened=finding.what_happened,
        why_it_matters=finding.why_it_matters,
        recommended_action=finding.recommended_action,
        confidence=finding.confidence,
        related_memory_ids=[source.id for source in finding.sources],
        insight_memory_id=memory_id,
        title=finding.headline,
        description=f"{finding.what_happened} {finding.why_it_matters}",
        recommendation=finding.recommended_action,
    )


def _summary(insights: Insights) -> str:
    if not insights.findings:
        return "Nothing was found."
    given = len(insights.findings)
    cut = f", of which the surest {given} are given" if given < insights.found else ""
    first, _ = insights.findings[0]
    return f"{counted(insights.found, 'finding', 'findings')}{cut}. First: {first.headline}"


class InsightsView(APIView):
    @endpoint("generate_insights")
    def post(self, actor: Actor, body: InsightBody) -> InsightsReply:
        """Look through memories with one focus, and store each finding as an `insight`."""
        return generate(act_as(actor, body.agent_id), body)


class HealthQuery(Acting):
    fleet_id: Name | None = None


class MemoryHealthView(APIView):
    @endpoint("memory_health")
    def get(self, actor: Actor, query: HealthQuery) -> HealthReport:
        """What state the memories that the caller may see are in, with a score out of 100."""
        return health_of(act_as(actor, query.agent_id), query.fleet_id)


urlpatterns = [
    path("insights/generate", InsightsView.as_view()),
    path("health/memories", MemoryHealthView.as_view()),
]

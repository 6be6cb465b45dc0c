from datetime import datetime

from django.urls import path
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from briefings.trust import records, rules
from briefings.trust.evidence import Piece, Sort
from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Name, Output, TenantInput, TenantOutput
from governance.api.agents import AgentReply, TrustLevel, describe_agents


class RecordFigure(Output):
    memories: int
    """Copies with the same words count once."""
    agents: int
    """The other agents that found or reported on them."""

    @classmethod
    def of(cls, pieces: list[Piece]) -> "RecordFigure":
        return cls(memories=rules.memories_in(pieces), agents=rules.agents_in(pieces))


class ProposedTrust(Output):
    trust_level: int
    reasons: list[str]


class AgentRecord(TenantOutput):
    agent_id: str
    trust_level: int
    since: datetime
    found: RecordFigure
    """In other agents' searches."""
    success: RecordFigure
    partial: RecordFigure
    failure: RecordFigure
    corrected: int
    held: int
    rejected: int
    rolled_back: int
    credit: RecordFigure
    """The successes that count towards the next tier."""
    proposal: ProposedTrust | None


class WaitingProposal(Output):
    agent_id: str
    from_level: int
    trust_level: int
    created_at: datetime


class TrustDecision(TenantInput):
    decision: records.Decision
    trust_level: TrustLevel
    """The tier that was proposed. If it no longer is, the answer is 409."""


class RecordView(APIView):
    @endpoint("get_agent_record")
    def get(self, actor: Actor, agent_id: Name) -> AgentRecord:
        """What others did with an agent's memories in 30 days, and the trust that it earns."""
        record = records.record_of(actor=actor, agent_id=agent_id)
        witnessed = (Sort.FOUND, Sort.SUCCESS, Sort.PARTIAL, Sort.FAILURE)
        figures = {
            sort.value: RecordFigure.of(pieces) if sort in witnessed else rules.memories_in(pieces)
            for sort, pieces in record.evidence.items()
        }
        agent = {"agent_id": agent_id, "trust_level": record.agent.trust_level}
        return AgentRecord.model_validate(vars(record) | agent | figures)


class ProposalsView(APIView):
    @endpoint("list_trust_proposals")
    def get(self, actor: Actor) -> list[WaitingProposal]:
        """The agents for which another tier is proposed. Each one's record has the reasons."""
        return [
            WaitingProposal(
                agent_id=each.agent.agent_id,
                from_level=each.from_level,
                trust_level=each.to_level,
                created_at=each.created_at,
            )
            for each in records.waiting_proposals(actor=actor)
        ]


class DecisionView(APIView):
    @endpoint("decide_trust_proposal", wrapper=PREVIEWED)
    def post(self, actor: Actor, agent_id: Name, body: TrustDecision) -> AgentReply:
        """Accept or decline the tier that is proposed for an agent. Either can be undone."""
        agent = records.decide(
            actor=actor, agent_id=agent_id, decision=body.decision, trust_level=body.trust_level
        )
        return describe_agents(actor, agent)[0]


urlpatterns = [
    path("agents/<agent_id>/record", RecordView.as_view()),
    path("trust-proposals", ProposalsView.as_view()),
    path("trust-proposals/<agent_id>", DecisionView.as_view()),
]

import time
from typing import Literal
from uuid import UUID

from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Output
from governance.identity import act_as
from memory.models import Memory
from memory.parameters import Acting
from skills.models import OutcomeType, Skill
from skills.outcomes.reporting import Adjustment, Report, Reported, report_outcome
from skills.outcomes.rules import Skipped, propose_rule


class ReportBody(Report, Acting):
    pass


class Moved(Output):
    old_weight: float
    new_weight: float
    delta: float


class MemoryMoved(Moved):
    memory_id: UUID


class SkillMoved(Moved):
    doc_id: str


class RuleReply(Output):
    rule_memory_id: UUID
    condition: str
    action: str
    confidence: float


class ReportReply(Output):
    outcome_id: UUID
    outcome_type: OutcomeType
    scope: str
    weight_adjustments: list[MemoryMoved]
    skill_adjustments: list[SkillMoved]
    weight_adjustment_skipped_reason: Literal["nothing_named", "out_of_scope", "repeat"] | None
    """Why no weight moved, if none did."""
    out_of_scope_count: int
    """How many of those named are unknown, or hidden from the agent."""
    rules_generated: list[RuleReply]
    rule_skipped_reason: Skipped | None
    evolve_ms: int


def _moved(adjustment: Adjustment) -> dict[str, float]:
    new, delta = adjustment.target.weight, adjustment.delta
    return {"old_weight": round(new - delta, 6), "new_weight": new, "delta": delta}


def _why_unmoved(reported: Reported) -> Literal["nothing_named", "out_of_scope", "repeat"] | None:
    if reported.adjustments:
        return None
    if reported.repeats:
        return "repeat"
    return "out_of_scope" if reported.out_of_scope else "nothing_named"


def report(actor: Actor, body: Report) -> ReportReply:
    started = time.monotonic()
    reported = report_outcome(actor=actor, report=body)
    rule = propose_rule(actor=actor, outcome=reported.outcome)
    moves = [(adjustment.target, _moved(adjustment)) for adjustment in reported.adjustments]
    return ReportReply(
        outcome_id=reported.outcome.pk,
        outcome_type=body.outcome_type,
        scope=body.scope,
        weight_adjustments=[
            MemoryMoved(memory_id=t.id, **m) for t, m in moves if isinstance(t, Memory)
        ],
        skill_adjustments=[
            SkillMoved(doc_id=t.doc_id, **m) for t, m in moves if isinstance(t, Skill)
        ],
        weight_adjustment_skipped_reason=_why_unmoved(reported),
        out_of_scope_count=reported.out_of_scope,
        rules_generated=[] if isinstance(rule, Skipped) else [RuleReply.model_validate(rule)],
        rule_skipped_reason=rule if isinstance(rule, Skipped) else None,
        evolve_ms=round(1000 * (time.monotonic() - started)),
    )


class ReportView(APIView):
    @endpoint("report_outcome")
    def post(self, actor: Actor, body: ReportBody) -> ReportReply:
        """Say how a piece of work went, and which memories and skills went into it."""
        return report(act_as(actor, body.agent_id), body)

from typing import Annotated
from uuid import UUID

from pydantic import Field

from core.schema import Output, Text
from core.tools import Arguments, Call, tool
from governance.tools import UserArguments
from skills.api.outcomes import ReportReply, report
from skills.models import OutcomeType
from skills.outcomes.reporting import MAX_USED, Report
from tenants.limits import Rate


class Outcome(Report, UserArguments):
    pass


@tool("adds", Rate.WRITE)
def caura_evolve(call: Call, given: Outcome) -> ReportReply:
    """Report how a piece of work went, with the memories and skills that you used. What worked
    rises in rank, and a repeated failure becomes a proposed rule."""
    return report(given.actor(call), given)


class Result(Arguments):
    outcome: Annotated[str, Text(10_000)]
    outcome_type: OutcomeType
    related_ids: Annotated[list[UUID], Field(max_length=MAX_USED)] = []


class Recorded(Output):
    outcome_id: UUID
    adjusted: int
    unknown: int


@tool("adds", Rate.WRITE)
def report_outcome(call: Call, given: Result) -> Recorded:
    """After a task, say what happened. related_ids are the memories you used: they rise in rank
    with a success, and fall with a failure."""
    reply = report(call.actor, given.into(Report))
    return Recorded(
        outcome_id=reply.outcome_id,
        adjusted=len(reply.weight_adjustments) + len(reply.skill_adjustments),
        unknown=reply.out_of_scope_count,
    )

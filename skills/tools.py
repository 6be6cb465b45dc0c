from core.tools import Call, tool
from governance.tools import UserArguments
from skills.api.outcomes import ReportReply, report
from skills.outcomes.reporting import Report
from tenants.limits import Rate


class Outcome(Report, UserArguments):
    pass


@tool("adds", Rate.WRITE)
def caura_evolve(call: Call, given: Outcome) -> ReportReply:
    """Report how a piece of work went, with the memories and skills that you used. What worked
    rises in rank, and a repeated failure becomes a proposed rule."""
    return report(given.actor(call), given)

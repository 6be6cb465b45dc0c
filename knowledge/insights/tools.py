from core.tools import Call, tool
from governance.tools import UserArguments
from knowledge.insights.api import InsightsReply, generate
from knowledge.insights.services import InsightRequest
from tenants.limits import Rate


class Reflection(InsightRequest, UserArguments):
    pass


@tool("adds", Rate.WRITE)
def caura_insights(call: Call, given: Reflection) -> InsightsReply:
    """Look through memories for contradictions, failures, stale knowledge, disagreement between
    agents, patterns or shared subjects. Each finding cites its memories, and is stored once."""
    return generate(given.actor(call), given)

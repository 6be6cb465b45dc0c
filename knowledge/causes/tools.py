from dataclasses import replace

from core.tools import Call, tool
from governance.tools import UserArguments
from knowledge.causes.answers import ask
from knowledge.causes.api.questions import Trace
from knowledge.causes.questions import Answer
from tenants.limits import Rate


class Tracing(Trace, UserArguments):
    pass


@tool("reads", Rate.SEARCH)
def fleetlore_trace(call: Call, given: Tracing) -> Answer:
    """Find out why something happened, or what came of it. Give a question in `query`, or memories
    in `anchor_ids`. Each chain runs from there to a root cause or a last effect. A link whose
    origin is `heuristic` is a guess, and `grounding` is `full` only for a stated chain."""
    return ask(actor=given.actor(call), inquiry=replace(given.inquiry(), fleet_id=call.fleet_id))

"""An agent's answer to a mark, in one call."""

from typing import Literal
from uuid import UUID

from pydantic import StrictBool

from core.actor import Actor
from core.schema import Input, Output
from core.tools import Arguments, Call, tool
from governance.tools import UserArguments
from knowledge.facts import decisions
from memory.models import Outcome
from tenants.limits import Rate

_MESSAGES: dict[str, str] = {
    Outcome.KEPT_BOTH: "Both stand, and it is no longer marked.",
    Outcome.REPLACED: "It is outdated, and no longer recalled.",
    Outcome.CONFLICT: "It is pinned or more trusted, so a person will decide.",
}


class Confirmation(Input):
    memory_id: UUID
    still_true: StrictBool


class Answered(Output):
    outcome: Literal["kept_both", "replaced", "conflict"]
    memory_id: UUID
    message: str


class Answer(Confirmation, Arguments):
    pass


class AnswerFor(Confirmation, UserArguments):
    pass


def confirm(actor: Actor, given: Confirmation) -> Answered:
    keep: decisions.Keep = "both" if given.still_true else "later"
    ruling = decisions.resolve(actor=actor, id=given.memory_id, keep=keep)
    message = _MESSAGES[ruling.outcome]
    return Answered(outcome=ruling.outcome, memory_id=ruling.memory_id, message=message)


@tool("destroys", Rate.WRITE)
def confirm_memory(call: Call, given: Answer) -> Answered:
    """Say if a memory that is perhaps replaced is still true, when you know."""
    return confirm(call.actor, given)


@tool("destroys", Rate.WRITE)
def fleetlore_confirm(call: Call, given: AnswerFor) -> Answered:
    """A hit with perhaps_replaced_by may be stale. If you know, say whether it is still true."""
    return confirm(given.actor(call), given)

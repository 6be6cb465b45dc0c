"""Why an agent may, or may not, do something. The answers come from the rules that enforce it."""

from dataclasses import dataclass, replace
from uuid import UUID

from core.actor import Actor, Trust
from core.errors import NotFound
from governance import access
from governance.agents import access_agent
from governance.identity import act_as
from governance.models import Visibility
from memory.models import Memory
from memory.selectors import conditions

_GRANTED = {
    "own_private": "It is this agent's own private memory.",
    "organisation_wide": "It is shared with the whole tenant.",
    "home_fleet": "It is shared with this agent's home fleet.",
    "no_fleet": "It is shared, and belongs to no fleet.",
    "cross_fleet": "From trust 2, an agent reads every fleet's shared memories.",
    "admin_agent": "At trust 3, an agent changes every fleet's shared memories.",
    "author": "This agent wrote it.",
}
_WITHHELD = {
    "deleted": "It is deleted, or has expired. At trust 3 an agent can list it and restore it.",
    "withdrawn": "A rollback has withdrawn it.",
    "held": "It waits for review.",
}


@dataclass(frozen=True)
class Answer:
    allowed: bool
    rule: str
    reason: str


def explain_access(*, actor: Actor, agent_id: str, memory_id: UUID) -> dict[access.Action, Answer]:
    actor.require_tenant_admin()
    # The question is about the agent, so the limits of the key that asks it do not count.
    subject = act_as(replace(actor, read_only=False), access_agent(actor, agent_id).agent_id)
    row = Memory.objects.filter(id=memory_id)
    if (memory := row.first()) is None:
        raise NotFound("No such memory.")

    read = _by_grants(subject, access.Action.READ, memory)
    for name, condition in conditions(subject).items():
        if read.allowed and not row.filter(condition).exists():
            read = Answer(False, name, _WITHHELD[name])
    # What an agent cannot read, it cannot name in order to change it.
    return {
        action: _by_grants(subject, action, memory) if read.allowed else read
        for action in (access.Action.READ, access.Action.EDIT, access.Action.DELETE)
    }


def _by_grants(subject: Actor, action: access.Action, memory: Memory) -> Answer:
    if grant := access.granting(subject, action, memory):
        return Answer(True, grant.rule, _GRANTED[grant.rule])
    # No grant covers it. That is the decision; the rest only says which one comes closest.
    if subject.agent is not None and subject.agent.trust is Trust.RESTRICTED:
        return Answer(False, "restricted", "At trust 0, an agent may do nothing.")
    if action is not access.Action.READ:
        return Answer(False, "trust_too_low", access.refusal(subject, action).message)
    if memory.visibility == Visibility.AGENT:
        return Answer(False, "private", "It is another agent's private memory.")
    return Answer(False, "other_fleet", "Reading another fleet's memories takes trust 2.")

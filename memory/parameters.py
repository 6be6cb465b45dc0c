"""Who is reading, and which memories they mean, as query parameters say it."""

from typing import Literal, Self

from core.actor import Actor
from core.errors import BadRequest, Forbidden
from core.schema import ForUser, Name, TenantInput
from governance import access
from governance.identity import act_as
from memory.filters import MemoryFilter


class Acting(TenantInput, ForUser):
    agent_id: Name | None = None
    """With a tenant key, the agent whose rights apply."""


class Selection(MemoryFilter, TenantInput):
    agent_id: Name | None = None
    """The agent whose rights apply and, without `written_by` or `scope`, also the author."""
    scope: Literal["agent", "fleet", "all"] | None = None
    """The reader's own memories, its home fleet's, or every fleet's (trust 2)."""

    def resolve(self, actor: Actor) -> tuple[Actor, Self]:
        actor = act_as(actor, self.agent_id)
        access.require_unrestricted(actor)
        agent, implied = actor.agent, {}
        if self.scope is None:
            implied["written_by"] = self.written_by or self.agent_id
        elif self.scope == "agent":
            if agent is None or self.written_by not in (None, agent.agent_id):
                raise BadRequest("scope=agent needs agent_id, and no other agent in written_by.")
            implied["written_by"] = agent.agent_id
        elif self.scope == "fleet":
            implied["fleet_id"] = self.fleet_id or (agent.fleet_id if agent else None)
            if implied["fleet_id"] is None:
                raise BadRequest("scope=fleet needs fleet_id, or an agent with a home fleet.")
        elif not access.reads_all_fleets(actor):
            raise Forbidden("scope=all needs trust 2.", code="AGENT_TRUST_TOO_LOW")
        return actor, self.model_copy(update=implied)

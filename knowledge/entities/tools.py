from typing import Self
from uuid import UUID

from pydantic import model_validator

from core.schema import ForUser, Label, Name, UserId
from core.tools import Arguments, Call, tool
from governance.identity import act_as
from knowledge.entities import profiles
from tenants.limits import Rate


class Which(Arguments, ForUser):
    entity_id: UUID | None = None
    entity_name: Label | None = None
    """In place of the id."""
    agent_id: Name | None = None
    """With a tenant's key, the agent whose rights apply."""
    user_id: UserId | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.entity_id is None) == (self.entity_name is None):
            raise ValueError("Give either entity_id or entity_name")
        return self


@tool("reads", Rate.READ)
def caura_entity_get(call: Call, given: Which) -> profiles.EntityReply:
    """Look up a person, system, project or identifier: its aliases, its relations, and the newest
    memories that mention it."""
    actor = call.actor if call.actor.agent else act_as(call.actor, given.agent_id)
    entity_id = given.entity_id or profiles.entity_named(actor=actor, name=str(given.entity_name))
    return profiles.get_entity(actor=actor, entity_id=entity_id)

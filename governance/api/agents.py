from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from django.db.models import Count
from pydantic import Field, StrictBool, model_validator
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor, Credential, Trust
from core.api.endpoint import endpoint
from core.schema import Name, Output, TenantInput, TenantOutput
from governance import access, agents
from governance.api.authentication import OptionalAuthentication
from governance.installations import INSTALLATIONS, InstallationReply
from governance.models import Agent
from governance.policy import KindNames
from governance.users import user_id_of

TrustLevel = Annotated[int, Field(strict=True, ge=0, le=3)]


class AgentsQuery(TenantInput):
    fleet_id: Name | None = None


class TrustChange(TenantInput):
    trust_level: TrustLevel | None = None
    """0 restricted, 1 standard, 2 cross-fleet, 3 admin."""
    fleet_id: Name | None = None
    """If given, the agent's new home fleet."""
    reads_all_users: StrictBool | None = None
    """Whether a request of its that names no end user reads every user's memories."""
    reveals: KindNames | None = None
    """The kinds of vaulted values that it may ask for, such as `email`."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_dump(exclude={"tenant_id"}, exclude_none=True):
            raise ValueError("Give trust_level, fleet_id, reads_all_users or reveals")
        return self


class AgentReply(TenantOutput):
    id: UUID
    agent_id: str
    display_name: str | None
    fleet_id: str | None
    trust_level: int
    reads_all_users: bool
    reveals: list[str]
    search_profile: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    installations: list[InstallationReply]
    """Where it has sent heartbeats from, the latest first."""


def describe_agents(actor: Actor, *listed: Agent) -> list[AgentReply]:
    sources = [source(actor, listed) for source in INSTALLATIONS]
    return [
        AgentReply.model_validate(
            vars(agent)
            | {"installations": [each for found in sources for each in found.get(agent.id, [])]}
        )
        for agent in listed
    ]


class FleetReply(Output):
    fleet_id: str
    agent_count: int


class Whoami(Output):
    tenant_id: str | None = None
    agent_id: str | None = None
    fleet_id: str | None = None
    trust_level: int | None = None
    user_id: str | None = None
    key_id: UUID | None = None
    auth_source: Literal["api-key", "gateway-header", "anonymous"] = "anonymous"
    auth_mode: Credential | None = None
    via_gateway: bool = False
    readable_tenant_ids: list[str] = []
    capabilities: list[str] = []


class AgentsView(APIView):
    @endpoint("list_agents")
    def get(self, actor: Actor, query: AgentsQuery) -> list[AgentReply]:
        """The agents of the fleets that the caller may read."""
        found = agents.visible_agents(actor)
        if query.fleet_id is not None:
            access.require_fleet_readable(actor, query.fleet_id)
            found = found.filter(fleet_id=query.fleet_id)
        return describe_agents(actor, *found)


class AgentView(APIView):
    @endpoint("get_agent")
    def get(self, actor: Actor, agent_id: Name) -> AgentReply:
        """One agent."""
        return describe_agents(actor, agents.access_agent(actor, agent_id))[0]

    @endpoint("delete_agent", status=204)
    def delete(self, actor: Actor, agent_id: Name) -> None:
        """Delete an agent and revoke its keys. Its memories stay."""
        agents.delete_agent(actor=actor, agent_id=agent_id)


class TrustView(APIView):
    @endpoint("set_agent_trust", wrapper=PREVIEWED)
    def patch(self, actor: Actor, agent_id: Name, body: TrustChange) -> AgentReply:
        """Change an agent's trust, home fleet or reach. It holds from the next request."""
        changes = body.model_dump(exclude={"tenant_id"}, exclude_none=True)
        agent = agents.change_agent(actor=actor, agent_id=agent_id, **changes)
        return describe_agents(actor, agent)[0]


class FleetsView(APIView):
    @endpoint("list_fleets")
    def get(self, actor: Actor) -> list[FleetReply]:
        """The fleets that the caller may read. A fleet exists while it is some agent's home."""
        housed = agents.visible_agents(actor).exclude(fleet_id=None).order_by("fleet_id")
        counted = housed.values("fleet_id").annotate(agent_count=Count("id"))
        return [FleetReply.model_validate(fleet) for fleet in counted]


class WhoamiView(APIView):
    authentication_classes = [OptionalAuthentication]

    @endpoint("whoami")
    def get(self, actor: Actor | None) -> Whoami:
        """What the server takes the caller to be."""
        if actor is None:
            return Whoami()
        agent = actor.agent
        restricted = agent is not None and agent.trust is Trust.RESTRICTED
        via_gateway = actor.credential is Credential.GATEWAY
        capabilities = ["read"] if actor.read_only else ["read", "write"]
        return Whoami(
            tenant_id=actor.tenant_id,
            agent_id=actor.agent_id,
            fleet_id=agent.fleet_id if agent else None,
            trust_level=agent.trust if agent else None,
            user_id=user_id_of(actor.user_key, actor.user),
            key_id=actor.key_id,
            auth_source="gateway-header" if via_gateway else "api-key",
            via_gateway=via_gateway,
            auth_mode=actor.credential,
            readable_tenant_ids=[actor.tenant_id] if actor.tenant_id else [],
            capabilities=[] if restricted else capabilities,
        )

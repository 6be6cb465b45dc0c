from typing import Any

from django.urls import path
from pydantic import create_model
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Name, TenantInput
from governance import agents
from governance.api.agents import AgentReply, describe_agents
from memory.search.profile import Profile

KNOBS: dict[str, Any] = {
    name: (field.rebuild_annotation() | None, None) for name, field in Profile.model_fields.items()
}
Knobs: Any = create_model(
    "Knobs", __base__=TenantInput, __doc__="See `Profile`. A null removes a knob.", **KNOBS
)


class TuneQuery(TenantInput):
    reset: bool = False
    """Remove all of the agent's knobs first."""


class TuneView(APIView):
    @endpoint("get_agent_tuning")
    def get(self, actor: Actor, agent_id: Name) -> AgentReply:
        """An agent, with its own search knobs in `search_profile`."""
        return describe_agents(actor, agents.access_agent(actor, agent_id))[0]

    @endpoint("tune_agent")
    def patch(self, actor: Actor, agent_id: Name, query: TuneQuery, body: Knobs) -> AgentReply:
        """Change an agent's search knobs. An agent's key tunes only that agent."""
        knobs = body.model_dump(exclude={"tenant_id"}, exclude_unset=True)
        agent = agents.tune_agent(actor=actor, agent_id=agent_id, knobs=knobs, reset=query.reset)
        return describe_agents(actor, agent)[0]


urlpatterns = [
    path("agents/<agent_id>/tune", TuneView.as_view()),
]

import builtins
from typing import Literal, Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call
from fleetlore_client._requests import (
    Request,
    segment,
)


class Agents(Resource[C]):
    @call
    def list(self, *, fleet_id: str | None = None) -> Request[builtins.list[results.Agent]]:
        """The agents of the fleets that the caller may read."""
        return Request("GET", "/agents", query={"fleet_id": fleet_id})

    @call
    def get(self, agent_id: str) -> Request[results.Agent]:
        """One agent."""
        return Request("GET", f"/agents/{segment(agent_id)}")

    @call
    def set_trust(
        self,
        agent_id: str,
        trust_level: int | None = None,
        *,
        fleet_id: str | None = None,
        reads_all_users: bool | None = None,
        reveals: builtins.list[str] | None = None,
    ) -> Request[results.Agent]:
        """Change an agent's trust, its home fleet, its reach over end users, or what it reveals."""
        body = {
            "trust_level": trust_level,
            "fleet_id": fleet_id,
            "reads_all_users": reads_all_users,
            "reveals": reveals,
        }
        return Request("PATCH", f"/agents/{segment(agent_id)}/trust", body=body)

    @call
    def record(self, agent_id: str) -> Request[results.AgentRecord]:
        """What others did with the agent's memories, and the trust that this calls for."""
        return Request("GET", f"/agents/{segment(agent_id)}/record")

    @call
    def trust_proposals(self) -> Request[builtins.list[results.WaitingProposal]]:
        """The agents for which another tier is proposed."""
        return Request("GET", "/trust-proposals")

    @call
    def decide_trust(
        self, agent_id: str, decision: Literal["accept", "decline"], trust_level: int
    ) -> Request[results.Agent]:
        """Accept or decline a proposal. `trust_level` is the tier that was proposed."""
        body = {"decision": decision, "trust_level": trust_level}
        return Request("POST", f"/trust-proposals/{segment(agent_id)}", body=body)

    @call
    def tune(
        self, agent_id: str, *, reset: bool = False, **knobs: Unpack[options.SearchKnobs]
    ) -> Request[results.Agent]:
        """Change how the agent's searches rank."""
        path = f"/agents/{segment(agent_id)}/tune"
        return Request("PATCH", path, query={"reset": reset}, body=knobs)

    @call
    def explain_access(self, agent_id: str, memory_id: str) -> Request[results.Access]:
        """Whether the agent may read, edit and delete the memory, and by which rule."""
        return Request("GET", f"/agents/{segment(agent_id)}/access/{segment(memory_id)}")

    @call
    def delete(self, agent_id: str) -> Request[None]:
        """Delete an agent and revoke its keys. Its memories stay."""
        return Request("DELETE", f"/agents/{segment(agent_id)}")


class Fleets(Resource[C]):
    @call
    def list(self) -> Request[builtins.list[results.Fleet]]:
        """The fleets that the caller may read."""
        return Request("GET", "/fleets")

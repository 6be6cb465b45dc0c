import builtins
from typing import Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call
from fleetlore_client._requests import (
    Request,
    segment,
)


class _Keys(Resource[C]):
    _path: str

    @call
    def rotate(
        self, key_id: str, *, grace_seconds: int = 0, **fields: Unpack[options.RotationOptions]
    ) -> Request[results.IssuedKey]:
        """Issue a key in place of this one, which works for `grace_seconds` more."""
        path = f"{self._path}/{segment(key_id)}/rotate"
        return Request("POST", path, body={"grace_seconds": grace_seconds, **fields})

    @call
    def revoke(self, key_id: str) -> Request[None]:
        """End a key, from the next request."""
        return Request("DELETE", f"{self._path}/{segment(key_id)}")


class AgentKeys(_Keys[C]):
    _path = "/admin/agent-keys"

    @call
    def create(
        self, agent_id: str, **fields: Unpack[options.AgentKeyOptions]
    ) -> Request[results.IssuedAgentKey]:
        """Issue a key for an agent, and register the agent if it is new."""
        return Request("POST", f"{self._path}/provision", body={"agent_id": agent_id, **fields})

    @call
    def list(self, *, agent_id: str | None = None) -> Request[builtins.list[results.Key]]:
        """The keys of every agent, or of one."""
        return Request("GET", self._path, query={"agent_id": agent_id})


class TenantKeys(_Keys[C]):
    _path = "/admin/tenant-keys"

    @call
    def create(self, **fields: Unpack[options.KeyOptions]) -> Request[results.IssuedKey]:
        """Issue another key for the tenant's back end."""
        return Request("POST", self._path, body=fields)

    @call
    def list(self) -> Request[builtins.list[results.Key]]:
        """The tenant's own keys."""
        return Request("GET", self._path)

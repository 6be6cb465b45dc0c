import builtins
from typing import Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call
from fleetlore_client._requests import (
    Request,
    segment,
)


class Keystones(Resource[C]):
    @call
    def list(
        self, *, fleet_id: str | None = None, agent_id: str | None = None
    ) -> Request[builtins.list[results.Keystone]]:
        """The mandatory rules, heaviest first, up to 50."""
        return Request("GET", "/keystones", query={"fleet_id": fleet_id, "agent_id": agent_id})

    @call
    def put(self, doc_id: str, **rule: Unpack[options.KeystoneFields]) -> Request[results.Keystone]:
        """Create a mandatory rule, or replace the one with this `doc_id`."""
        return Request("POST", "/keystones", body={"doc_id": doc_id, **rule})

    @call
    def delete(self, doc_id: str) -> Request[None]:
        """Delete a mandatory rule."""
        return Request("DELETE", f"/keystones/{segment(doc_id)}")

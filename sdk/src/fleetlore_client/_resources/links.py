from typing import Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call, paged
from fleetlore_client._requests import Pages, Request, by_cursor, segment


class Links(Resource[C]):
    @call
    def add(
        self,
        source_id: str,
        relation: str,
        target_id: str,
        *,
        reason: str | None = None,
        confidence: float = 1.0,
    ) -> Request[results.Link]:
        """State that "source RELATION target". It takes the place of a guess that says the same."""
        ends = {"source_id": source_id, "relation": relation, "target_id": target_id}
        body = {**ends, "reason": reason, "confidence": confidence}
        return Request("POST", "/memory/links", body=body, idempotent=True)

    @paged
    def list(
        self, *, page_size: int = 100, **filters: Unpack[options.LinkFilters]
    ) -> Pages[results.Link]:
        """The links whose both ends the caller may see, oldest first."""
        query = {"limit": page_size, **filters}
        return Pages(Request("GET", "/memory/links", query=query, pick="items"), by_cursor)

    @call
    def retract(self, link_id: str) -> Request[None]:
        """Take a link out of every trace."""
        return Request("DELETE", f"/memory/links/{segment(link_id)}")

    @call
    def export_graphml(self) -> Request[bytes]:
        """Every memory and link that the caller may see, as GraphML."""
        return Request("GET", "/memory/graphml")

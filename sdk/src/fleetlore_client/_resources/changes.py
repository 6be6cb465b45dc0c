from typing import Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call, paged
from fleetlore_client._requests import Pages, Request, by_cursor, segment


class Changes(Resource[C]):
    @call
    def get(self, change_id: str) -> Request[results.ChangeDetail]:
        """A change, with each of its effects."""
        return Request("GET", f"/changes/{segment(change_id)}")

    @call
    def undo(self, change_id: str) -> Request[results.Undo]:
        """Take a change back. What later changes have done stands."""
        return Request("POST", f"/changes/{segment(change_id)}/undo")

    @paged
    def list(
        self, *, page_size: int = 100, **filters: Unpack[options.ChangeFilters]
    ) -> Pages[results.Change]:
        """What has been changed, newest first. An agent sees its own changes."""
        query = {"limit": page_size, **filters}
        return Pages(Request("GET", "/changes", query=query, pick="items"), by_cursor)

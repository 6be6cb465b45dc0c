from fleetlore_client import results
from fleetlore_client._calls import C, Resource, call, paged
from fleetlore_client._requests import Pages, Request, by_offset, segment


class Sources(Resource[C]):
    @paged
    def list(
        self, *, prefix: str | None = None, page_size: int = 100
    ) -> Pages[results.IngestedSource]:
        """The ingested files and pages, by their address."""
        query = {"prefix": prefix, "limit": page_size}
        return Pages(Request("GET", "/sources", query=query, pick="items"), by_offset)

    @call
    def get(self, source_id: str) -> Request[results.SourceDetail]:
        """One with its versions. `memories.list(source_uri=...)` has its passages."""
        return Request("GET", f"/sources/{segment(source_id)}")

    @call
    def remove(self, source_id: str) -> Request[int]:
        """Delete its passages, and return how many that was."""
        return Request("DELETE", f"/sources/{segment(source_id)}", pick="deleted")

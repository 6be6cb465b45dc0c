from typing import Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call, paged
from fleetlore_client._requests import (
    Pages,
    Request,
    by_offset,
    segment,
)


class Skills(Resource[C]):
    @paged
    def list(
        self, *, fleet_id: str | None = None, include_content: bool = True, page_size: int = 100
    ) -> Pages[results.Document]:
        """The active skills that the caller may install."""
        query = {"fleet_id": fleet_id, "include_content": include_content, "limit": page_size}
        return Pages(Request("GET", "/skills/installable", query=query), by_offset)

    @call
    def export_zip(
        self, slug: str, *, version: int | None = None, served_only: bool = False
    ) -> Request[bytes]:
        """A skill's folder in the Agent Skills format."""
        query = {"version": version, "served_only": served_only}
        return Request("GET", f"/skills/{segment(slug)}/export", query=query)

    @call
    def import_zip(
        self, file: bytes, *, slug: str | None = None, **placement: Unpack[options.Placement]
    ) -> Request[results.Document]:
        """Propose a skill in the Agent Skills format, or a new version of one."""
        return Request("POST", "/skills/import", body={"file": file, "slug": slug, **placement})

import builtins
from collections.abc import Mapping
from typing import Any, Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call, paged
from fleetlore_client._requests import (
    Pages,
    Request,
    by_offset,
    segment,
)


class Documents(Resource[C]):
    @call
    def put(
        self,
        collection: str,
        doc_id: str,
        data: Mapping[str, Any],
        **placement: Unpack[options.Placement],
    ) -> Request[results.Document]:
        """Create a document, or replace its data. In `skills`, propose a skill."""
        body = {"collection": collection, "doc_id": doc_id, "data": data, **placement}
        return Request("POST", "/documents", body=body)

    @call
    def get(self, collection: str, doc_id: str) -> Request[results.Document]:
        """One document."""
        path = f"/documents/{segment(doc_id, slashes=True)}"
        return Request("GET", path, query={"collection": collection})

    @call
    def delete(self, collection: str, doc_id: str) -> Request[None]:
        """Delete a document, or deprecate a skill."""
        path = f"/documents/{segment(doc_id, slashes=True)}"
        return Request("DELETE", path, query={"collection": collection})

    @paged
    def list(
        self, collection: str, *, page_size: int = 100, **query: Unpack[options.DocumentQuery]
    ) -> Pages[results.Document]:
        """A collection's documents, or those that the filter `where` selects. Oldest first."""
        body = {"collection": collection, "limit": page_size, **query}
        return Pages(Request("POST", "/documents/query", body=body, reads_only=True), by_offset)

    @call
    def search(
        self, query: str, **within: Unpack[options.DocumentSearchOptions]
    ) -> Request[builtins.list[results.DocumentMatch]]:
        """Find documents by meaning and by keyword, best first."""
        body = {"query": query, **within}
        return Request("POST", "/documents/search", body=body, pick="results", reads_only=True)

    @call
    def collections(
        self, *, fleet_id: str | None = None
    ) -> Request[builtins.list[results.Collection]]:
        """The collections in which the caller sees any document."""
        return Request("GET", "/collections", query={"fleet_id": fleet_id})

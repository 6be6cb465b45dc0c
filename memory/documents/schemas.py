from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, Field, field_validator

from core.paging import Offset
from core.schema import Fraction, Input, JsonObject, Label, Name, Output, TenantOutput, Text
from governance.models import Visibility
from memory.json_filters import sound_filter

DocId = Annotated[str, Text(500)]
Limit = Annotated[int, Field(ge=1, le=1000)]


class Upsert(Input):
    collection: Label
    doc_id: DocId
    data: dict[str, Any]
    """Replaces all that was there."""
    fleet_id: Name | None = None
    """The author's home fleet if left out."""
    visibility: Visibility | None = None

    @field_validator("collection")
    @classmethod
    def _not_the_servers(cls, name: str) -> str:
        if name.startswith("_"):
            raise ValueError("Collections that start with '_' are the server's own")
        return name

    @field_validator("doc_id")
    @classmethod
    def _reachable_by_url(cls, doc_id: str) -> str:
        if doc_id in ("query", "search"):
            raise ValueError("'query' and 'search' are the names of routes")
        if not doc_id.isprintable() or {".", ".."} & set(doc_id.split("/")):
            raise ValueError(
                "It is used in URLs, so it cannot hold control characters, or be '.' or '..'"
            )
        return doc_id


class Page(Input):
    collection: Label
    fleet_id: Name | None = None
    limit: Limit = 50
    offset: Offset = 0


class Query(Page):
    where: Annotated[JsonObject, Field(max_length=50), AfterValidator(sound_filter)] = {}
    """A filter on `data`, written like a memory's `metadata_filter`."""
    order_by: Label | None = None
    """A key of `data`, or `doc_id`, `created_at` or `updated_at`. Oldest first if left out."""
    order: Literal["asc", "desc"] = "asc"
    limit: Limit = 20


class Search(Input):
    query: Annotated[str, Text(5000)]
    collection: Label | None = None
    """All of them if left out."""
    fleet_id: Name | None = None
    top_k: Annotated[int, Field(strict=True, ge=1, le=50)] = 5
    min_relevance: Fraction | None = None
    """Leave out documents that are less relevant. With 0, the page is always full."""


class Document(TenantOutput):
    id: UUID
    """Outside `skills`, also its id as a memory."""
    collection: str
    doc_id: str
    data: dict[str, Any]
    fleet_id: str | None
    agent_id: str | None
    user_id: str | None = None
    visibility: Visibility
    created_at: datetime
    updated_at: datetime


class Match(Output):
    collection: str
    doc_id: str
    data: dict[str, Any]
    user_id: str | None = None
    similarity: float | None
    """Null while the embedder is down."""


class CollectionSize(Output):
    name: str
    count: int

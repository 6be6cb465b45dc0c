from typing import Literal

from pydantic import Field, StrictBool

from core.schema import Label, Moment, Name, Output
from core.tools import Call, tool
from governance.tools import UserArguments
from memory.api import collection
from memory.filters import MetadataFilter, Weight
from memory.models import MemoryType, Status
from memory.replies import MemoryReply
from tenants.limits import Rate

Scope = Literal["agent", "fleet", "all"]


_MOST_LISTED = 50


class Counting(UserArguments):
    scope: Scope = "agent"
    """Your own memories, your fleet's, or every fleet's (trust 2)."""
    fleet_id: Name | None = None
    memory_type: MemoryType | None = None
    status: Status | None = None
    metadata_filter: MetadataFilter | None = None
    """As in {"team": "net", "n": {"gte": 2}}. It also takes in, ne, contains, and, or, not."""
    include_deleted: StrictBool = False


class Listing(Counting):
    written_by: Name | None = None
    """With the scope `fleet` or `all`."""
    weight_min: Weight | None = None
    weight_max: Weight | None = None
    created_after: Moment | None = None
    created_before: Moment | None = None
    sort: Literal["created_at", "weight", "recall_count"] = "created_at"
    order: Literal["asc", "desc"] = "desc"
    limit: int = Field(25, ge=1, description=f"No more than {_MOST_LISTED} are given.")
    cursor: Label | None = None
    """The `next_cursor` of the page before."""


class Listed(Output):
    count: int
    results: list[MemoryReply]
    next_cursor: str | None
    scope: Scope


@tool("reads", Rate.READ)
def caura_list(call: Call, given: Listing) -> Listed:
    """Browse memories by author, type, status or date. To find them by topic, use caura_recall."""
    query = given.into(
        collection.ListQuery,
        "limit",
        scope=given.scope,
        fleet_id=call.fleet_id,
        limit=min(given.limit, _MOST_LISTED),
    )
    page = collection.list_memories(given.actor(call), query)
    return Listed(
        count=len(page.items), results=page.items, next_cursor=page.next_cursor, scope=given.scope
    )


class Counted(collection.MemoryStats):
    scope: Scope
    deleted: int | None = None
    total_including_deleted: int | None = None


@tool("reads", Rate.READ)
def caura_stats(call: Call, given: Counting) -> Counted:
    """Count memories by type, author and status."""
    query = given.into(collection.CountQuery, scope=given.scope, fleet_id=call.fleet_id)
    return Counted(**dict(collection.count_memories(given.actor(call), query)), scope=given.scope)

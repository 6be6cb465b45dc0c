from typing import Annotated
from uuid import UUID

from django.db.models import QuerySet
from django.urls import path
from pydantic import Field
from rest_framework.response import Response
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.errors import BadRequest, Invalid
from core.schema import ForUser, Output, TenantInput
from governance.agents import visible_agents
from governance.identity import act_as
from memory.api.writes import IDEMPOTENCY_KEY, NewMemory, create_memory
from memory.filters import MemoryFilter, MetadataFilter, matching_memories
from memory.models import Memory, Status
from memory.paging import Paging, sorted_page
from memory.parameters import Acting, Selection
from memory.replies import MemoryReply, describe
from memory.selectors import tally
from memory.usage import note_given
from memory.writing.deleting import delete_by_ids, delete_matching

MAX_IDS = 1000


class CountQuery(Selection):
    include_deleted: bool = False
    include_chunks: bool = True
    """With false, a long memory appears once, without the chunks that it is searched by."""

    def memories(self, actor: Actor) -> tuple[Actor, QuerySet[Memory]]:
        actor, filters = self.resolve(actor)
        deleted = self.include_deleted or self.status == Status.DELETED
        found = matching_memories(actor, filters, include_deleted=deleted)
        return actor, found if self.include_chunks else found.filter(parent=None)


class ListQuery(CountQuery, Paging):
    pass


class DeleteBody(TenantInput, ForUser):
    exclude_ids: Annotated[list[UUID], Field(max_length=MAX_IDS)] = []
    metadata_filter: MetadataFilter | None = None


class IdsBody(Acting):
    ids: list[UUID] = Field(fail_fast=True)


class MemoryPage(Output):
    items: list[MemoryReply]
    next_cursor: str | None


class Deleted(Output):
    deleted: int


class MemoryStats(Output):
    total: int
    by_type: dict[str, int]
    by_agent: dict[str, int]
    by_status: dict[str, int]


class MemoryStatsWithDeleted(MemoryStats):
    deleted: int
    total_including_deleted: int


class TenantStats(Output):
    tenant_count: int
    memory_count: int
    agent_count: int


def list_memories(actor: Actor, query: ListQuery) -> MemoryPage:
    actor, memories = query.memories(actor)
    items, next_cursor = sorted_page(memories.defer("terms"), query)
    note_given(actor, "list", items)
    return MemoryPage(items=describe(actor, items), next_cursor=next_cursor)


def count_memories(actor: Actor, query: CountQuery) -> MemoryStats:
    counts = tally(query.memories(actor)[1])
    stats = MemoryStats(
        total=counts.by_type.total(),
        by_type=counts.by_type,
        by_agent=counts.by_agent,
        by_status=counts.by_status,
    )
    if not query.include_deleted:
        return stats
    return MemoryStatsWithDeleted(
        **stats.model_dump(),
        deleted=counts.deleted,
        total_including_deleted=stats.total + counts.deleted,
    )


class MemoriesView(APIView):
    @endpoint("create_memory", replies={201: MemoryReply}, headers=[IDEMPOTENCY_KEY])
    def post(self, actor: Actor, body: NewMemory) -> Response:
        """Write a memory. By the reply it is redacted, stored, audited and findable."""
        return create_memory(self.request, actor, body)

    @endpoint("list_memories")
    def get(self, actor: Actor, query: ListQuery) -> MemoryPage:
        """The memories that the caller may see, newest first."""
        return list_memories(actor, query)

    @endpoint("delete_matching_memories", status=204, wrapper=PREVIEWED)
    def delete(self, actor: Actor, query: Selection, body: DeleteBody) -> None:
        """Delete what a list with the same filters shows, as far as the caller may."""
        actor, filters = query.resolve(actor)
        if body.metadata_filter is not None:
            if query.metadata_filter is not None:
                raise Invalid.field("metadata_filter", "Given in both the query and the body")
            filters = filters.model_copy(update={"metadata_filter": body.metadata_filter})
        filters = filters.model_copy(update={"user_id": filters.user_id or body.user_id})
        delete_matching(actor=actor, filters=filters, exclude_ids=body.exclude_ids)


class BulkDeleteView(APIView):
    @endpoint("delete_memories", wrapper=PREVIEWED)
    def post(self, actor: Actor, query: Acting, body: IdsBody) -> Deleted:
        """Delete up to 1,000 memories by id. Those that the caller may not are passed over."""
        if not 1 <= len(body.ids) <= MAX_IDS:
            raise BadRequest(f"ids must hold 1 to {MAX_IDS:,} ids.")
        actor = act_as(act_as(actor, query.agent_id), body.agent_id)
        return Deleted(deleted=delete_by_ids(actor=actor, ids=body.ids))


class MemoryStatsView(APIView):
    @endpoint("count_memories")
    def get(self, actor: Actor, query: CountQuery) -> MemoryStats:
        """Count what a list shows. `include_deleted` adds `deleted` and a total with them."""
        return count_memories(actor, query)


class TenantStatsView(APIView):
    @endpoint("get_stats")
    def get(self, actor: Actor) -> TenantStats:
        """Count the memories and agents that the caller sees. Prefer `GET /memories/stats`."""
        return TenantStats(
            tenant_count=1,
            memory_count=matching_memories(actor, MemoryFilter()).count(),
            agent_count=visible_agents(actor).count(),
        )


urlpatterns = [
    path("stats", TenantStatsView.as_view()),
    path("memories", MemoriesView.as_view()),
    path("memories/bulk-delete", BulkDeleteView.as_view()),
    path("memories/stats", MemoryStatsView.as_view()),
]

from datetime import datetime
from typing import Annotated
from uuid import UUID

import numpy as np
from django.urls import path
from pydantic import Field
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.errors import BadRequest
from core.schema import Label, Output, TenantInput
from governance.identity import act_as
from memory.indexing import spaces
from memory.models import Memory, Status
from memory.parameters import Acting
from memory.replies import MemoryReply, StateReply, describe
from memory.selectors import access_memory, earlier_versions
from memory.usage import note_given
from memory.writing.deleting import delete_memory
from memory.writing.editing import edit_memory
from memory.writing.schemas import Edit
from memory.writing.status_changes import set_status
from tenants.models import VectorSpace


class MemoryEdit(Edit, TenantInput):
    pass


class StatusChange(TenantInput):
    # Not the enum itself, since a wrong value is a 400 on this route.
    status: Annotated[Label, Field(json_schema_extra={"enum": list(Status.values)})]


class EmbeddingStats(Output):
    model: str
    dimensions: int
    min: float
    max: float
    mean: float


class MemoryDetail(MemoryReply):
    embedding_preview: list[float] | None = None
    embedding_stats: EmbeddingStats | None = None


class StatusReply(Output):
    memory_id: UUID
    old_status: str
    new_status: str


class VersionReply(StateReply):
    replaced_at: datetime | None = None
    """Null for the current version."""
    replaced_by: str | None = None
    replaced_through: str | None = None


class MemoryView(APIView):
    @endpoint("get_memory")
    def get(self, actor: Actor, memory_id: UUID, query: Acting) -> MemoryDetail:
        """One memory."""
        actor = act_as(actor, query.agent_id)
        memory, reply = read_memory(actor, memory_id)
        detail = MemoryDetail(**dict(reply))
        if stored := memory.embeddings.filter(
            space=spaces.current_id(), vector__isnull=False
        ).first():
            vector = np.array(stored.vector)
            detail.embedding_preview = vector[:20].tolist()
            detail.embedding_stats = EmbeddingStats(
                model=str(VectorSpace.objects.get(id=stored.space)),
                dimensions=len(vector),
                min=vector.min(),
                max=vector.max(),
                mean=vector.mean(),
            )
        return detail

    @endpoint("edit_memory", wrapper=PREVIEWED)
    def patch(self, actor: Actor, memory_id: UUID, query: Acting, body: MemoryEdit) -> MemoryReply:
        """Edit a memory. What it was is kept as a version."""
        return edit(act_as(actor, query.agent_id), memory_id, body)

    @endpoint("delete_memory", status=204, wrapper=PREVIEWED)
    def delete(self, actor: Actor, memory_id: UUID, query: Acting) -> None:
        """Delete a memory. An administrator can restore it by setting its status."""
        delete_memory(actor=act_as(actor, query.agent_id), memory_id=memory_id)


class StatusView(APIView):
    @endpoint("set_memory_status", wrapper=PREVIEWED)
    def patch(
        self, actor: Actor, memory_id: UUID, query: Acting, body: StatusChange
    ) -> StatusReply:
        """Move a memory to any status. Making an outdated one active undoes its superseding."""
        if body.status not in Status.values:
            raise BadRequest(f"status must be one of: {', '.join(Status.values)}.")
        memory, before = set_status(
            actor=act_as(actor, query.agent_id), memory_id=memory_id, status=Status(body.status)
        )
        return StatusReply(memory_id=memory.id, old_status=before, new_status=memory.status)


class VersionsView(APIView):
    @endpoint("list_memory_versions")
    def get(self, actor: Actor, memory_id: UUID, query: Acting) -> list[VersionReply]:
        """The memory as it is and as it was, newest first."""
        actor = act_as(actor, query.agent_id)
        memory = access_memory(actor, memory_id)
        note_given(actor, "get", [memory])
        return [VersionReply.model_validate(v) for v in [memory, *earlier_versions(actor, memory)]]


def read_memory(actor: Actor, memory_id: UUID) -> tuple[Memory, MemoryReply]:
    memory = access_memory(actor, memory_id)
    note_given(actor, "get", [memory])
    return memory, describe(actor, [memory])[0]


def edit(actor: Actor, memory_id: UUID, changes: Edit) -> MemoryReply:
    memory = edit_memory(actor=actor, memory_id=memory_id, edit=changes)
    note_given(actor, "get", [memory])
    return describe(actor, [memory])[0]


urlpatterns = [
    path("memories/<memory_id>", MemoryView.as_view()),
    path("memories/<memory_id>/status", StatusView.as_view()),
    path("memories/<memory_id>/versions", VersionsView.as_view()),
]

from typing import Literal
from uuid import UUID

from django.urls import path
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import TenantInput
from lifecycle.review import services
from memory.api.collection import MemoryPage
from memory.paging import Paging, sorted_page
from memory.replies import MemoryReply, describe
from memory.usage import note_given
from memory.writing.schemas import Count


class QueueQuery(Paging, TenantInput):
    state: Literal["held", "flagged"] = "held"


class Decision(TenantInput):
    expected_version: Count | None = None
    """The version that the reviewer read. If the author has edited it since, the answer is 409."""


class QueueView(APIView):
    @endpoint("list_review_queue")
    def get(self, actor: Actor, query: QueueQuery) -> MemoryPage:
        """Memories that wait for review, or that were flagged as suspect and let through."""
        queue = services.review_queue(actor=actor, flagged=query.state == "flagged")
        items, next_cursor = sorted_page(queue, query)
        note_given(actor, "list", items)
        return MemoryPage(items=describe(actor, items), next_cursor=next_cursor)


class ApproveView(APIView):
    @endpoint("approve_memory", wrapper=PREVIEWED)
    def post(self, actor: Actor, memory_id: UUID, body: Decision) -> MemoryReply:
        """Release a held memory, or clear its flag."""
        version = body.expected_version
        memory = services.approve(actor=actor, memory_id=memory_id, expected_version=version)
        return describe(actor, [memory])[0]


class RejectView(APIView):
    @endpoint("reject_memory", wrapper=PREVIEWED)
    def post(self, actor: Actor, memory_id: UUID, body: Decision) -> MemoryReply:
        """Delete a held or flagged memory. If an edit made it so, take that edit back."""
        version = body.expected_version
        memory = services.reject(actor=actor, memory_id=memory_id, expected_version=version)
        return describe(actor, [memory])[0]


urlpatterns = [
    path("review-queue", QueueView.as_view()),
    path("review-queue/<memory_id>/approve", ApproveView.as_view()),
    path("review-queue/<memory_id>/reject", RejectView.as_view()),
]

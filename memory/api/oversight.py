from datetime import datetime
from typing import Annotated
from uuid import UUID

from django.urls import path
from pydantic import Field
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.paging import page
from core.schema import ForUser, Moment, Name, Output, TenantInput
from memory.access_explanations import Permission, explain_access
from memory.selectors import recall_log


class Explanation(Output):
    read: Permission
    edit: Permission
    delete: Permission


class ExplainQuery(TenantInput, ForUser):
    pass


class RecallQuery(TenantInput):
    memory_id: UUID | None = None
    agent_id: Name | None = None
    since: Moment | None = None
    before_id: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    """To page back, give the `id` of the last entry that you have."""
    limit: Annotated[int, Field(ge=1, le=500)] = 50


class RecallEntry(Output):
    id: int
    created_at: datetime
    through: str
    memory_ids: list[UUID]
    query: str | None
    credential: str
    key_id: UUID | None
    agent_id: str | None
    person: str | None
    request_id: str | None


class ExplainView(APIView):
    @endpoint("explain_access")
    def get(
        self, actor: Actor, agent_id: Name, memory_id: UUID, query: ExplainQuery
    ) -> Explanation:
        """Whether an agent may read, edit and delete a memory, and by which rule."""
        answers = explain_access(actor=actor, agent_id=agent_id, memory_id=memory_id)
        return Explanation.model_validate(answers)


class RecallLogView(APIView):
    @endpoint("list_recalls")
    def get(self, actor: Actor, query: RecallQuery) -> list[RecallEntry]:
        """Who was given which memories, newest first. An entry shows within two seconds."""
        found = recall_log(
            actor,
            memory_id=query.memory_id,
            agent_id=query.agent_id,
            since=query.since,
        )
        listed = page(found, query.limit, cursor=query.before_id)
        return list(map(RecallEntry.model_validate, listed.items))


urlpatterns = [
    path("agents/<agent_id>/access/<memory_id>", ExplainView.as_view()),
    path("recall-log", RecallLogView.as_view()),
]

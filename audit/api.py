from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.urls import path
from pydantic import Field
from rest_framework.views import APIView

from audit.selectors import AuditFilter, audit_entries
from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import TenantOutput


class AuditQuery(AuditFilter):
    limit: Annotated[int, Field(ge=1, le=200)] = 50


class AuditEntry(TenantOutput):
    id: UUID
    seq: int
    created_at: datetime
    action: str
    resource_type: str
    resource_id: str | None
    detail: dict[str, Any]
    credential: str
    key_id: UUID | None
    agent_id: str | None
    request_id: str | None
    prev_hash: str
    hash: str


class AuditLogView(APIView):
    @endpoint("list_audit_entries")
    def get(self, actor: Actor, query: AuditQuery) -> list[AuditEntry]:
        """The tenant's audit log, newest first."""
        entries = audit_entries(actor=actor, filters=query).order_by("-seq")
        return [AuditEntry.model_validate(entry) for entry in entries[: query.limit]]


urlpatterns = [path("audit-log", AuditLogView.as_view())]

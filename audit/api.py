from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.http import StreamingHttpResponse
from django.urls import path
from pydantic import Field
from rest_framework.views import APIView

from audit import export
from audit.selectors import AuditFilter, audit_entries, with_names
from audit.verification import Break, verify_chain
from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import TenantInput, TenantOutput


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
    person: str | None
    request_id: str | None
    prev_hash: str
    hash: str


class AuditLogView(APIView):
    @endpoint("list_audit_entries")
    def get(self, actor: Actor, query: AuditQuery) -> list[AuditEntry]:
        """The tenant's audit log, newest first."""
        entries = audit_entries(actor=actor, filters=query).order_by("-seq")
        return [AuditEntry.model_validate(entry) for entry in with_names(entries[: query.limit])]


class VerifyQuery(TenantInput):
    limit: Annotated[int, Field(ge=1, le=1_000_000)] = 100_000
    after_seq: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """To go on from a `truncated` answer, give its `head_seq`."""


class VerifyReply(TenantOutput):
    valid: bool
    verified_count: int
    head_seq: int
    """The last entry that was found sound."""
    checkpoint_seq: int | None
    """Null if there is no checkpoint, in which case a cut tail cannot be seen."""
    truncated: bool
    """True if `limit` was reached before the end."""
    first_broken: Break | None


class ExportQuery(AuditFilter):
    format: Literal["jsonl", "csv"] = "jsonl"


class VerifyView(APIView):
    @endpoint("verify_audit_log")
    def get(self, actor: Actor, query: VerifyQuery) -> VerifyReply:
        """Check the hash chain against its signed checkpoint, and name the first broken entry."""
        verdict = verify_chain(actor=actor, after_seq=query.after_seq, limit=query.limit)
        return VerifyReply.model_validate(verdict)


class ExportView(APIView):
    @endpoint(
        "export_audit_log", replies={(200, media): str for _, media in export.FORMATS.values()}
    )
    def get(self, actor: Actor, query: ExportQuery) -> StreamingHttpResponse:
        """The matching entries, oldest first, as JSON Lines or as CSV that is safe to open."""
        return export.export_log(actor=actor, filters=query, format=query.format)


urlpatterns = [
    path("audit-log", AuditLogView.as_view()),
    path("audit-log/verify", VerifyView.as_view()),
    path("audit-log/export", ExportView.as_view()),
]

from typing import Annotated, Any

from django.http import StreamingHttpResponse
from django.urls import path
from pydantic import Field, StrictBool
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import ForUser, TenantInput, UserId
from lifecycle.porting import format
from lifecycle.porting.export import export_response
from lifecycle.porting.note_import import import_notes
from lifecycle.porting.record_import import import_records
from lifecycle.porting.results import ImportReply
from tenants.limits import Rate

Rows = Annotated[list[dict[str, Any]], Field(min_length=1, max_length=format.MOST_ROWS)]


class _Import(TenantInput):
    dry_run: StrictBool = False
    """Report what would be stored, and store nothing."""


class ImportedRecords(_Import):
    records: Rows
    """Lines of an export, in their order."""


class ImportedNotes(_Import):
    notes: Rows
    """Each has `content` and `agent_id`, and may have `created_at` and the fields of a write."""


class ExportQuery(TenantInput, ForUser):
    user_id: UserId | None = None
    """Only what is held about this end user, with the queries that were made for them."""


class TenantExportView(APIView):
    @endpoint("export_tenant", replies={(200, format.MEDIA_TYPE): str})
    def get(self, actor: Actor, query: ExportQuery) -> StreamingHttpResponse:
        """All that the tenant knows, as JSON Lines. The last is `end`, unless it was cut short."""
        return export_response(actor=actor)


class RecordsView(APIView):
    rate = Rate.BULK

    @endpoint("import_records")
    def post(self, actor: Actor, body: ImportedRecords) -> ImportReply:
        """Store part of an export. Each record succeeds or fails by itself, and can be resent."""
        return ImportReply.of(
            import_records(actor=actor, records=body.records, dry_run=body.dry_run)
        )


class NotesView(APIView):
    rate = Rate.BULK

    @endpoint("import_notes")
    def post(self, actor: Actor, body: ImportedNotes) -> ImportReply:
        """Write memories from elsewhere, under their own authors and dates."""
        return ImportReply.of(import_notes(actor=actor, notes=body.notes, dry_run=body.dry_run))


urlpatterns = [
    path("export", TenantExportView.as_view()),
    path("import", RecordsView.as_view()),
    path("import/notes", NotesView.as_view()),
]

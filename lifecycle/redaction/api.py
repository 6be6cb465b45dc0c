from datetime import datetime
from typing import Literal
from uuid import UUID

from django.urls import path
from pydantic import StrictBool
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Output, TenantInput
from lifecycle.redaction import runs


class NewRun(TenantInput):
    dry_run: StrictBool = False


class RunReply(Output):
    id: UUID
    status: Literal["running", "paused", "complete", "failed"]
    """It is `paused` under a legal hold. It has `failed` if a row is left: `GET /jobs` names it."""
    dry_run: bool
    checked: int
    changed: dict[str, int]
    """How many rows of each kind were masked or, in a dry run, would be."""
    created_at: datetime
    finished_at: datetime | None


class RunsView(APIView):
    @endpoint("start_redaction_run", status=202)
    def post(self, actor: Actor, body: NewRun) -> RunReply:
        """Mask what is already stored by today's policy, history included. It cannot be undone."""
        return RunReply.model_validate(runs.start_run(actor=actor, dry_run=body.dry_run))


class RunView(APIView):
    @endpoint("get_redaction_run")
    def get(self, actor: Actor, run_id: UUID) -> RunReply:
        """How far a run has come."""
        return RunReply.model_validate(runs.access_run(actor=actor, run_id=run_id))


urlpatterns = [
    path("redaction/runs", RunsView.as_view()),
    path("redaction/runs/<run_id>", RunView.as_view()),
]

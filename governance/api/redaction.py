from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import StrictBool
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Output, TenantInput, Text
from governance import rescreening
from governance.policy import PiiPolicy
from governance.previewing import SampleResult, preview


class Sample(TenantInput):
    text: Annotated[str, Text(200_000)]
    policy: PiiPolicy | None = None
    """A policy to try, in place of the tenant's `governance.pii`."""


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


class PreviewView(APIView):
    @endpoint("preview_redaction", changes=False)
    def post(self, actor: Actor, body: Sample) -> SampleResult:
        """What a policy makes of a text. Nothing is stored."""
        return preview(actor=actor, text=body.text, policy=body.policy)


class RunsView(APIView):
    @endpoint("start_redaction_run", status=202)
    def post(self, actor: Actor, body: NewRun) -> RunReply:
        """Mask what is already stored by today's policy, history included. It cannot be undone."""
        return RunReply.model_validate(rescreening.start_run(actor=actor, dry_run=body.dry_run))


class RunView(APIView):
    @endpoint("get_redaction_run")
    def get(self, actor: Actor, run_id: UUID) -> RunReply:
        """How far a run has come."""
        return RunReply.model_validate(rescreening.access_run(actor=actor, run_id=run_id))

from datetime import datetime
from uuid import UUID

from django.urls import path
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.paging import ByCursor, newest
from core.schema import Label, Output, TenantInput
from governance.screening import Screen
from lifecycle.erasure import services
from lifecycle.erasure.receipts import ErasureReceipt
from lifecycle.erasure.selection import Why
from lifecycle.erasure.selector import LeaveOut, Selector
from memory.models import ErasureStatus
from memory.replies import PREVIEW_LENGTH
from tenants import holds


class Proposed(TenantInput):
    selector: Selector
    leave_out: LeaveOut = LeaveOut()


class Confirmed(Proposed):
    digest: Label
    """The preview's."""


class ErasuresQuery(ByCursor, TenantInput):
    pass


class Doomed(Output):
    id: UUID
    agent_id: str
    why: Why
    content_preview: str
    spellings: list[str]
    """Of the phrase, in any of its fields or versions."""


class DoomedRow(Output):
    id: UUID
    kind: str
    """The name under which it is counted."""
    content_preview: str
    spellings: list[str]


class ErasurePreview(Output):
    digest: str
    counts: dict[str, int]
    spellings: dict[str, int]
    """Each way in which the phrase is written, with the number of rows that have it."""
    memories: list[Doomed]
    """The first 1,000."""
    others: list[DoomedRow]
    """The first 1,000 of what is no memory, such as skills and keystones."""
    unmatched_masked: int
    """Memories that stay, though a placeholder in them may stand for the phrase."""
    warnings: list[str]


class ErasureReply(Output):
    id: UUID
    status: ErasureStatus
    selected_by: list[str]
    counts: dict[str, int]
    rebuilt_ids: list[UUID]
    """Made anew from the sources that remain, in place of what was derived from several."""
    requested_at: datetime
    completed_at: datetime | None
    receipt: ErasureReceipt | None


class ErasurePage(Output):
    items: list[ErasureReply]
    next_cursor: str | None


class NewHold(TenantInput):
    reason: Label
    """Such as a case number."""


class LegalHold(Output):
    reason: str
    placed_at: datetime


class PreviewView(APIView):
    @endpoint("preview_erasure", changes=False)
    def post(self, actor: Actor, body: Proposed) -> ErasurePreview:
        """List what an erasure would destroy, with the digest that confirms it."""
        foresight = services.preview_erasure(
            actor=actor, selector=body.selector, leave_out=body.leave_out
        )
        doomed = [
            Doomed(
                id=m.id,
                agent_id=m.agent_id,
                why=why,
                content_preview=m.content[:PREVIEW_LENGTH],
                spellings=spellings,
            )
            for m, why, spellings in foresight.memories
        ]
        others = [
            DoomedRow(id=id, kind=kind, content_preview=text[:PREVIEW_LENGTH], spellings=spellings)
            for id, kind, text, spellings in foresight.others
        ]
        listed = {"memories": doomed, "others": others}
        return ErasurePreview.model_validate(vars(foresight) | listed)


class ErasuresView(APIView):
    @endpoint("list_erasures")
    def get(self, actor: Actor, query: ErasuresQuery) -> ErasurePage:
        """The tenant's erasures, newest first."""
        rows, cursor = newest(services.all_erasures(actor=actor), query)
        return ErasurePage(items=list(map(ErasureReply.model_validate, rows)), next_cursor=cursor)

    @endpoint("erase", status=202)
    def post(self, actor: Actor, body: Confirmed) -> ErasureReply:
        """Destroy, for good, what the preview listed and what has matched since."""
        erasure = services.erase(
            actor=actor, selector=body.selector, digest=body.digest, leave_out=body.leave_out
        )
        return ErasureReply.model_validate(erasure)


class ErasureView(APIView):
    @endpoint("get_erasure")
    def get(self, actor: Actor, erasure_id: UUID) -> ErasureReply:
        """How far an erasure is and, once it is complete, its signed receipt."""
        erasure = services.access_erasure(actor=actor, erasure_id=erasure_id)
        return ErasureReply.model_validate(erasure)


class LegalHoldView(APIView):
    @endpoint("get_legal_hold")
    def get(self, actor: Actor) -> LegalHold:
        """The tenant's legal hold, or 404."""
        return LegalHold.model_validate(holds.read_hold(actor=actor))

    @endpoint("place_legal_hold")
    def put(self, actor: Actor, body: NewHold) -> LegalHold:
        """Stop all erasure and retention, until the hold is released."""
        reason = Screen("log").text(body.reason)
        return LegalHold.model_validate(holds.place_hold(actor=actor, reason=reason))

    @endpoint("release_legal_hold", status=204)
    def delete(self, actor: Actor) -> None:
        """Release the legal hold."""
        holds.release_hold(actor=actor)


urlpatterns = [
    path("erasures", ErasuresView.as_view()),
    path("erasures/preview", PreviewView.as_view()),
    path("erasures/<erasure_id>", ErasureView.as_view()),
    path("legal-hold", LegalHoldView.as_view()),
]

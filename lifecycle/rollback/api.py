from datetime import datetime
from uuid import UUID

from django.urls import path
from pydantic import StrictBool
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Moment, Name, Output, TenantInput
from lifecycle.rollback import services
from memory.models import Memory
from memory.replies import PREVIEW_LENGTH
from memory.undoing.reverting import Reversal

_INTERNAL_FIELDS = {"content_digest", "title_is_stated", "system_metadata", "corrected"}
_INTERNAL_FIELDS |= {"type_is_stated"}


class RollbackBody(TenantInput):
    since: Moment
    dry_run: StrictBool = False


class Affected(Output):
    id: UUID
    agent_id: str
    content_preview: str
    fields: list[str] | None = None
    """For a memory that is restored, what goes back."""
    reason: str | None = None
    """For one that is kept, why."""


class ReaderReply(Output):
    agent_id: str | None
    """Null for the tenant's or the operator's key."""
    memory_ids: list[UUID]
    last_read_at: datetime


class RollbackReport(Output):
    id: UUID | None
    """Null in a dry run."""
    agent_id: str
    since: datetime
    dry_run: bool
    written: list[Affected]
    """Withdrawn, as is everything in `derived`."""
    derived: list[Affected]
    edited: list[Affected]
    """Restored, as is everything in `superseded` and `deleted`."""
    superseded: list[Affected]
    deleted: list[Affected]
    kept: list[Affected]
    keystones: list[str]
    skills: list[str]
    """Those that it proposed, changed or deleted."""
    weights: list[str]
    """The memories and skills whose weight its outcomes moved."""
    links: list[str]
    """Those that it stated or retracted, by id."""
    claims: list[str]
    """Those that it cited evidence for."""
    decisions: list[str]
    """The rulings that it made on conflicts, by id."""
    entities: list[str]
    """Those that it stated by hand, by id. So are the relations."""
    relations: list[str]
    readers: list[ReaderReply]
    """Who was given any of it, while it held the agent's words."""


class RollbackReply(Output):
    id: UUID
    agent_id: str
    since: datetime
    created_at: datetime
    undone_at: datetime | None


class UndoReply(RollbackReply):
    kept: list[Affected] = []


def _affected(memory: Memory, **more: object) -> Affected:
    preview = memory.content[:PREVIEW_LENGTH]
    named = {"id": memory.id, "agent_id": memory.agent_id, "content_preview": preview}
    return Affected.model_validate(named | more)


def _what_was_done(reversal: Reversal) -> str:
    actions = {version.replaced_through for version in reversal.taken_back}
    if "status" in reversal.changes and actions & {"delete", "expire"}:
        return "deleted"
    return "superseded" if "status" in reversal.changes and "supersede" in actions else "edited"


class RollBackView(APIView):
    @endpoint("roll_back_agent", changes=False)
    def post(self, actor: Actor, agent_id: Name, body: RollbackBody) -> RollbackReport:
        """Take back what an agent did since a time or, with `dry_run`, show what that would do."""
        run = services.preview_rollback if body.dry_run else services.roll_back
        report = run(actor=actor, agent_id=agent_id, since=body.since)
        impact = report.impact
        restored: dict[str, list[Affected]] = {"edited": [], "superseded": [], "deleted": []}
        for reversal in impact.reversals:
            fields = sorted(reversal.changes.keys() - _INTERNAL_FIELDS)
            restored[_what_was_done(reversal)].append(_affected(reversal.memory, fields=fields))
        return RollbackReport(
            id=report.rollback.id if report.rollback else None,
            agent_id=agent_id,
            since=body.since,
            dry_run=body.dry_run,
            written=[_affected(memory) for memory in impact.written],
            derived=[_affected(memory) for memory in impact.derived],
            **restored,
            kept=[_affected(memory, reason=why) for memory, why in impact.kept.items()],
            keystones=report.keystones,
            skills=report.parts["skills"],
            links=report.parts["links"],
            claims=report.parts["claims"],
            decisions=report.parts["decisions"],
            entities=report.parts["entities"],
            relations=report.parts["relations"],
            weights=report.parts["weights"],
            readers=[ReaderReply.model_validate(reader) for reader in report.readers],
        )


class RollbacksView(APIView):
    @endpoint("list_rollbacks")
    def get(self, actor: Actor) -> list[RollbackReply]:
        """Every rollback, newest first."""
        return [RollbackReply.model_validate(row) for row in services.all_rollbacks(actor=actor)]


class UndoView(APIView):
    @endpoint("undo_rollback")
    def post(self, actor: Actor, rollback_id: UUID) -> UndoReply:
        """Put back what a rollback took away, leaving later changes alone."""
        undone, kept = services.undo_rollback(actor=actor, rollback_id=rollback_id)
        reply = UndoReply.model_validate(undone)
        reply.kept = [_affected(memory, reason=why) for memory, why in kept.items()]
        return reply


urlpatterns = [
    path("agents/<agent_id>/rollback", RollBackView.as_view()),
    path("rollbacks", RollbacksView.as_view()),
    path("rollbacks/<rollback_id>/undo", UndoView.as_view()),
]

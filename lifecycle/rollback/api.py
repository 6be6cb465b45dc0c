from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from pydantic import StrictBool
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from audit.changes.outcomes import rehearsing
from audit.models import Effect
from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Moment, Name, Output, TenantInput
from lifecycle.rollback import services
from lifecycle.rollback.reversal import Reversal
from memory.changes.undo import undo_change
from memory.models import Memory
from memory.replies import PREVIEW_LENGTH

_SORTS = ("keystones", "skills", "weights", "links", "claims", "decisions", "entities", "relations")


class RollbackBody(TenantInput):
    since: Moment
    until: Moment | None = None
    """What it did after this time stays."""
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
    until: datetime | None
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
    """Those that it proposed, changed or deleted, or that rest on its memories."""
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
    until: datetime | None
    created_at: datetime
    undone_at: datetime | None


class UndoReply(RollbackReply):
    kept: list[Affected] = []


def _affected(memory: Memory, **more: object) -> Affected:
    preview = memory.content[:PREVIEW_LENGTH]
    named = {"id": memory.id, "agent_id": memory.agent_id, "content_preview": preview}
    return Affected.model_validate(named | more)


def _what_was_done(effects: list[Effect]) -> str:
    was = next((effect.before for effect in effects if effect.field == "status"), None)
    return {"deleted": "deleted", "outdated": "superseded"}.get(str(was), "edited")


def _report(reversal: Reversal, *, dry_run: bool) -> RollbackReport:
    rollback = reversal.rollback
    lists: dict[str, Any] = {"edited": [], "superseded": [], "deleted": []}
    for memory, effects in reversal.restored.items():
        fields = sorted({effect.field for effect in effects})
        lists[_what_was_done(effects)].append(_affected(memory, fields=fields))
    return RollbackReport(
        id=None if dry_run else rollback.id,
        agent_id=rollback.agent_id,
        since=rollback.since,
        until=rollback.until,
        dry_run=dry_run,
        written=list(map(_affected, reversal.written)),
        derived=list(map(_affected, reversal.derived)),
        kept=[_affected(memory, reason=why) for memory, why in reversal.kept.items()],
        readers=list(map(ReaderReply.model_validate, reversal.readers())),
        **lists | {sort: sorted(reversal.others[sort]) for sort in _SORTS},
    )


class RollBackView(APIView):
    @endpoint("roll_back_agent", changes=False, wrapper=PREVIEWED)
    def post(self, actor: Actor, agent_id: Name, body: RollbackBody) -> RollbackReport:
        """Take back what an agent did since a time or, with `dry_run`, show what that would do."""
        asked: Any = {"agent_id": agent_id, "since": body.since, "until": body.until}
        if not body.dry_run:
            return _report(services.roll_back(actor=actor, **asked), dry_run=False)
        with rehearsing():
            # One who may only read may still look.
            reversal = services.roll_back(actor=replace(actor, read_only=False), **asked)
            return _report(reversal, dry_run=True)


class RollbacksView(APIView):
    @endpoint("list_rollbacks")
    def get(self, actor: Actor) -> list[RollbackReply]:
        """Every rollback, newest first."""
        return [RollbackReply.model_validate(row) for row in services.all_rollbacks(actor=actor)]


class UndoView(APIView):
    @endpoint("undo_rollback", wrapper=PREVIEWED)
    def post(self, actor: Actor, rollback_id: UUID) -> UndoReply:
        """Put back what a rollback took away, leaving later changes alone."""
        rollback = services.access_rollback(actor=actor, rollback_id=rollback_id)
        left = undo_change(actor=actor, change_id=rollback.id).left
        rollback.refresh_from_db()
        reply = UndoReply.model_validate(rollback)
        memories = [each for each in left if isinstance(each.row, Memory)]
        reply.kept = [_affected(each.row, reason=each.left_because) for each in memories]
        return reply


urlpatterns = [
    path("agents/<agent_id>/rollback", RollBackView.as_view()),
    path("rollbacks", RollbacksView.as_view()),
    path("rollbacks/<rollback_id>/undo", UndoView.as_view()),
]

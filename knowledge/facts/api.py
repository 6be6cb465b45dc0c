from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.urls import path
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.paging import ByCursor, newest
from core.schema import Output
from governance.identity import act_as
from knowledge.facts import decisions, tools
from memory.models import Judge, Outcome, Ruling
from memory.parameters import Acting
from memory.replies import MemoryReply, describe
from memory.selectors import list_rulings
from memory.usage import note_given


class ConflictsQuery(ByCursor, Acting):
    pass


class RulingsQuery(ByCursor, Acting):
    memory_id: UUID | None = None
    """Only those on this memory, or in its favour."""
    outcome: Outcome | None = None


class Resolution(Acting):
    keep: decisions.Keep
    """`later` outdates the earlier memory. `earlier` archives the later one, as never true."""


class RulingReply(Output):
    id: UUID
    memory_id: UUID
    outcome: Outcome
    other_id: UUID
    """What replaced it or may have, conflicts with it, or was kept in its place."""
    judge: Judge
    confidence: float
    reason: str
    run_id: UUID | None
    created_at: datetime
    ended_at: datetime | None
    """Null while it stands."""


class ConflictReply(Output):
    id: UUID
    earlier: MemoryReply
    later: MemoryReply
    reason: str
    created_at: datetime


class ConflictPage(Output):
    items: list[ConflictReply]
    next_cursor: str | None


class RulingPage(Output):
    items: list[RulingReply]
    next_cursor: str | None


class ConflictsView(APIView):
    @endpoint("list_conflicts")
    def get(self, actor: Actor, query: ConflictsQuery) -> ConflictPage:
        """Pairs of memories that cannot both be true, and wait for a decision, newest first."""
        actor = act_as(actor, query.agent_id)
        conflicts, cursor = newest(decisions.open_conflicts(actor=actor), query)
        return ConflictPage(items=_describe(actor, conflicts), next_cursor=cursor)


class ResolveView(APIView):
    @endpoint("resolve_conflict", wrapper=PREVIEWED)
    def post(self, actor: Actor, conflict_id: UUID, body: Resolution) -> RulingReply:
        """Say which of two memories holds. Give a conflict's id, or a marked memory's."""
        actor = act_as(actor, body.agent_id)
        ruling = decisions.resolve(actor=actor, id=conflict_id, keep=body.keep)
        return RulingReply.model_validate(ruling)


class RulingsView(APIView):
    @endpoint("list_rulings")
    def get(self, actor: Actor, query: RulingsQuery) -> RulingPage:
        """The server's decisions that a memory is replaced or a duplicate, with their reasons."""
        found = list_rulings(actor=act_as(actor, query.agent_id), memory_id=query.memory_id)
        rows, cursor = newest(
            found.filter(outcome=query.outcome) if query.outcome else found, query
        )
        return RulingPage(items=list(map(RulingReply.model_validate, rows)), next_cursor=cursor)


class UndoRulingView(APIView):
    @endpoint("undo_ruling", wrapper=PREVIEWED)
    def post(self, actor: Actor, ruling_id: UUID, body: Acting) -> RulingReply:
        """Take back one of the server's decisions on a memory. It does not make it again."""
        ruling = decisions.undo_ruling(actor=act_as(actor, body.agent_id), ruling_id=ruling_id)
        return RulingReply.model_validate(ruling)


class CompactConfirmation(tools.Confirmation, Acting):
    pass


class ConfirmView(APIView):
    @endpoint("compact_confirm")
    def post(self, actor: Actor, body: CompactConfirmation) -> tools.Answered:
        """Say whether a memory that is marked as perhaps replaced is still true.

        Prefer `POST /conflicts/{conflict_id}/resolve`.
        """
        return tools.confirm(act_as(actor, body.agent_id), body)


def _describe(actor: Actor, conflicts: Sequence[Ruling]) -> list[ConflictReply]:
    sides = [side for conflict in conflicts for side in (conflict.memory, conflict.other)]
    note_given(actor, "list", sides)
    replies = {reply.id: reply for reply in describe(actor, sides)}
    return [
        ConflictReply(
            id=conflict.id,
            earlier=replies[conflict.memory_id],
            later=replies[conflict.other_id],
            reason=conflict.reason,
            created_at=conflict.created_at,
        )
        for conflict in conflicts
    ]


urlpatterns = [
    path("conflicts", ConflictsView.as_view()),
    path("conflicts/<conflict_id>/resolve", ResolveView.as_view()),
    path("compact/confirm_memory", ConfirmView.as_view()),
    path("rulings", RulingsView.as_view()),
    path("rulings/<ruling_id>/undo", UndoRulingView.as_view()),
]

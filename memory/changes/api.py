from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from django.urls import path
from pydantic import WithJsonSchema
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from audit.changes.outcomes import EffectReply, effects_of
from audit.models import Change, Kind
from core.actor import Actor
from core.api.endpoint import endpoint
from core.paging import ByCursor, newest
from core.schema import Output
from governance.identity import act_as
from memory.changes import selectors
from memory.changes.undo import Undone, undo_change
from memory.parameters import Acting


class ChangesQuery(selectors.ChangeFilter, ByCursor, Acting):
    pass


class ChangeReply(Output):
    id: UUID
    kind: Annotated[str, WithJsonSchema({"type": "string", "enum": Kind.values})]
    created_at: datetime
    credential: str
    agent_id: str | None
    person: str | None
    undoes: UUID | None
    """For an undo, the change that it took back."""
    undone_at: datetime | None
    things: dict[str, int] = {}
    """How many of each sort it reached."""


class ChangePage(Output):
    items: list[ChangeReply]
    next_cursor: str | None


class ChangeDetail(ChangeReply):
    effects: list[EffectReply] = []

    @classmethod
    def of(cls, actor: Actor, change: Change) -> Self:
        own = dict(ChangeReply.model_validate(change))
        own["things"] = selectors.sizes(actor, [change])[change.id]
        return cls(**own, effects=effects_of(actor, [change.id]))


class Left(Output):
    thing: str
    thing_id: UUID
    reason: str
    change_id: UUID | None
    """The last change to it, if that is the reason."""


class ChangeUndone(ChangeDetail):
    """The undo, which is a change too."""

    left: list[Left] = []
    """What did not go back to what it was, and why."""


def left_by(actor: Actor, undone: Undone) -> list[Left]:
    return [
        Left(
            thing=each.keeper.thing,
            thing_id=each.id,
            reason=str(each.left_because),
            change_id=each.overtaken_by,
        )
        for each in undone.left
        if actor.is_tenant_admin or each.keeper.shown_to(actor, [each.id])
    ]


class ChangesView(APIView):
    @endpoint("list_changes")
    def get(self, actor: Actor, query: ChangesQuery) -> ChangePage:
        """What has been changed, newest first. An agent sees its own changes."""
        actor = act_as(actor, query.agent_id)
        changes, cursor = newest(selectors.list_changes(actor=actor, filters=query), query)
        items, sizes = (
            list(map(ChangeReply.model_validate, changes)),
            selectors.sizes(actor, changes),
        )
        for item in items:
            item.things = sizes[item.id]
        return ChangePage(items=items, next_cursor=cursor)


class ChangeView(APIView):
    @endpoint("get_change")
    def get(self, actor: Actor, change_id: UUID, query: Acting) -> ChangeDetail:
        """A change, with each of its effects that the caller may see."""
        actor = act_as(actor, query.agent_id)
        return ChangeDetail.of(actor, selectors.access_change(actor=actor, change_id=change_id))


class UndoView(APIView):
    @endpoint("undo_change", wrapper=PREVIEWED)
    def post(self, actor: Actor, change_id: UUID, body: Acting) -> ChangeUndone:
        """Take a change back. What later changes have done stands."""
        actor = act_as(actor, body.agent_id)
        undone = undo_change(actor=actor, change_id=change_id)
        reply = ChangeUndone.of(actor, undone.by)
        reply.left = left_by(actor, undone)
        return reply


urlpatterns = [
    path("changes", ChangesView.as_view()),
    path("changes/<change_id>", ChangeView.as_view()),
    path("changes/<change_id>/undo", UndoView.as_view()),
]

from datetime import datetime
from typing import Annotated

from django.urls import path
from pydantic import Field
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.paging import Offset, page
from core.schema import Name, Output, TenantInput, UserId
from governance.identity import act_as
from knowledge.users import selectors
from knowledge.users.profiles import UserProfile, profile_of
from memory.search.packing import MIN_BUDGET


class _AsAgent(TenantInput):
    agent_id: Name | None = None
    """With a tenant key, the agent whose rights apply."""


class UsersQuery(_AsAgent):
    search: UserId | None = None
    """A whole id, or a part of one that is not masked."""
    limit: Annotated[int, Field(ge=1, le=500)] = 50
    offset: Offset = 0


class ProfileQuery(_AsAgent):
    token_budget: Annotated[int, Field(ge=MIN_BUDGET, le=20_000)] = 800
    """The most that `text` may take."""


class UserReply(Output):
    user_id: str
    memories: int
    last_written_at: datetime | None


class UserPage(Output):
    items: list[UserReply]


class UsersView(APIView):
    @endpoint("list_users")
    def get(self, actor: Actor, query: UsersQuery) -> UserPage:
        """The end users, newest first. It takes the right to read across them."""
        actor = act_as(actor, query.agent_id)
        found = selectors.all_users(actor=actor, user_id=query.search)
        listed = selectors.with_counts(actor, page(found, query.limit, offset=query.offset).items)
        return UserPage(
            items=[
                UserReply(
                    user_id=str(each.user),
                    memories=each.memories,
                    last_written_at=each.last_written_at,
                )
                for each in listed
            ]
        )


class ProfileView(APIView):
    @endpoint("get_user_profile")
    def get(self, actor: Actor, user_id: UserId, query: ProfileQuery) -> UserProfile:
        """A user's current facts, preferences and recent matters, as text and as records."""
        actor = act_as(actor, query.agent_id).serving(user_id)
        return profile_of(actor=actor, token_budget=query.token_budget)


urlpatterns = [
    path("users", UsersView.as_view()),
    path("users/<path:user_id>/profile", ProfileView.as_view()),
]

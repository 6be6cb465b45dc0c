"""The tenant's end users, for those who read across them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Count, Max, Q, QuerySet

from core.actor import Actor
from core.errors import Forbidden, NotFound
from core.users import UNKNOWN, User
from governance import access
from governance.models import EndUser
from memory.models import Memory, Recall
from memory.selectors import visible


@dataclass
class Listed:
    user: EndUser
    memories: int = 0
    last_written_at: datetime | None = None


def all_users(*, actor: Actor, user_id: str | None = None) -> QuerySet[EndUser]:
    """A masked id is found only when it is given whole."""
    if not access.users(actor, access.Action.BROWSE).all_but:
        message = "Listing end users takes the right to read across them."
        raise Forbidden(message, code="USER_SCOPE_FORBIDDEN")
    access.require_unrestricted(actor)
    users = EndUser.objects.order_by("-created_at", "id")
    if user_id is None:
        return users
    in_clear = Q(shown_id__icontains=user_id) & ~Q(shown_id__contains="«")
    return users.filter(Q(id=User.named(user_id).key) | in_clear)


def access_user(*, actor: Actor, key: UUID) -> EndUser:
    if user := all_users(actor=actor).filter(id=key).first():
        return user
    if key == UNKNOWN and the_unknown_user(actor):
        return EndUser(id=UNKNOWN)
    raise NotFound("No such user.")


def with_counts(actor: Actor, users: Sequence[EndUser]) -> list[Listed]:
    own = Memory.objects.filter(
        visible(actor, access.Action.READ), user_key__in=[user.id for user in users], parent=None
    )
    groups = own.values_list("user_key").annotate(Count("id"), Max("created_at"))
    counts = {key: figures for key, *figures in groups}
    return [Listed(user, *counts.get(user.id, ())) for user in users]


def the_unknown_user(actor: Actor) -> list[Listed]:
    """Only while they have memories that the actor may read."""
    return [each for each in with_counts(actor, [EndUser(id=UNKNOWN)]) if each.memories]


def readers_of(*, actor: Actor, key: UUID) -> QuerySet[Any, Any]:
    """Who has been given any of their memories, as far back as the recall log goes."""
    actor.require_tenant_admin()
    ids = list(Memory.objects.filter(user_key=key, parent=None).values_list("id", flat=True))
    given = Recall.objects.filter(memory_ids__overlap=ids).values(
        "agent_id", "person", "credential"
    )
    return given.annotate(times=Count("id"), last_at=Max("created_at")).order_by("-last_at")

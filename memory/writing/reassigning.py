"""Giving memories to an end user: those of the unknown one, or any that were stored amiss."""

from collections.abc import Collection
from dataclasses import replace
from uuid import UUID

from django.db import IntegrityError

from audit.models import Kind
from core.actor import Actor
from core.errors import Conflict, NotFound
from core.users import UNKNOWN, User
from governance.users import enrol_users, shown_id
from memory.models import Link, Memory, Relation
from memory.selectors import lock_memories
from memory.writing.revising import Revision, revision


def reassign(*, actor: Actor, memory_ids: Collection[UUID], user_id: str) -> list[Memory]:
    actor.require_tenant_admin(even_for_a_user=True)
    user, tenant = User.named(user_id), replace(actor, user=None)
    try:
        with revision(tenant, Kind.EDIT) as pending:
            named = lock_memories(actor, memory_ids)
            if len(named) < len(set(memory_ids)):
                raise NotFound("No such memory.")
            enrol_users([user])
            moved = {memory.id: memory for memory in named.values()}
            _give(pending, list(moved.values()), user)
    except IntegrityError:
        raise Conflict("That user has the same memory, or a document of that name.") from None
    return [moved[named[id].id] for id in memory_ids]


def _give(pending: Revision, memories: list[Memory], user: User) -> None:
    """A turn goes whole. What is derived goes along, unless it also rests on another user's."""
    if not (memories := [memory for memory in memories if memory.user_key != user.key]):
        return
    for memory in memories:
        pending.set(memory, "reassign", {"user_key": user.key})
        if "user_id" in memory.metadata:
            metadata = memory.metadata | {"user_id": shown_id(user)}
            pending.change(memory, "reassign", {"metadata": metadata})
    rows = Memory.objects.order_by("id").select_for_update(no_key=True, of=["self"])
    _give(
        pending,
        list(rows.filter(bead__source__beads__memory__in=memories).in_bulk().values()),
        user,
    )
    links = Link.objects.filter(relation=Relation.DERIVED_FROM)
    for id in set(links.filter(target__in=memories).values_list("source", flat=True)):
        owners = set(links.filter(source=id).values_list("target__user_key", flat=True)) - {None}
        _give(pending, [rows.get(id=id)], user if owners == {user.key} else User(UNKNOWN))

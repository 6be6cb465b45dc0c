"""Soft deletion: the memory leaves every read, and its text stays in its history."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet

from audit.changes.journal import as_one, new_change
from audit.models import Kind
from core.actor import Actor
from core.errors import Invalid
from governance import access
from memory.filters import MemoryFilter, matching_memories
from memory.models import Memory, Status
from memory.selectors import lock_memory, readable_memories, whole_ids
from memory.writing.revising import revision

# Each batch commits by itself, so that a large delete does not hold up the tenant's writers.
_BATCH = 200


def delete_memory(*, actor: Actor, memory_id: UUID) -> None:
    """A chunk stands for the whole memory, which would otherwise go on holding its text."""
    with revision(actor, Kind.DELETE) as pending:
        memory = lock_memory(actor, memory_id)
        access.require(actor, access.Action.DELETE, memory)
        pending.change(memory, "delete", {"status": Status.DELETED})


def delete_by_ids(*, actor: Actor, ids: Collection[UUID]) -> int:
    """Ids that are unknown, hidden or beyond the actor's rights are passed over."""
    named = readable_memories(actor).filter(id__in=whole_ids(ids).values())
    return _delete_all(actor, named.filter(access.permitted(actor, access.Action.DELETE)))


def delete_matching(*, actor: Actor, filters: MemoryFilter, exclude_ids: Collection[UUID]) -> int:
    """Deletes what a list with these filters shows, as far as the actor may."""
    deletable = access.permitted(actor, access.Action.DELETE)
    if not filters.narrows():
        raise Invalid.field(None, "Give at least one filter, or this would delete everything")
    if filters.parent_id is not None:
        raise Invalid.field(
            "parent_id",
            "A chunk is deleted with the memory that it is a part of. Delete that one",
            place="query",
        )
    matching = matching_memories(actor, filters).filter(deletable, parent=None)
    # A negation with a misspelt key holds for every memory.
    if filters.rests_on_unknown_keys(actor) and matching.exists():
        message = "No memory has any of its keys, so this would delete everything"
        raise Invalid.field("metadata_filter", message)
    spared = whole_ids(exclude_ids).values()
    return _delete_all(actor, matching.exclude(id__in=spared))


def expire_some(*, actor: Actor, overdue: Q, cause: str) -> bool:
    """Deletes one batch of the memories that are overdue. True if more remain."""
    expired = Memory.objects.filter(overdue, deleted_at=None, parent=None)
    ids = list(expired.values_list("id", flat=True)[:_BATCH])
    _delete_batch(actor, expired.filter(id__in=ids), "expire", cause)
    return len(ids) == _BATCH


def _delete_all(actor: Actor, memories: QuerySet[Memory]) -> int:
    ids = list(memories.order_by("id").values_list("id", flat=True))
    with as_one(new_change(actor, Kind.DELETE)):
        return sum(
            _delete_batch(actor, memories.filter(id__in=ids[start : start + _BATCH]), "delete")
            for start in range(0, len(ids), _BATCH)
        )


def _delete_batch(
    actor: Actor, memories: QuerySet[Memory], action: str, cause: str | None = None
) -> int:
    with revision(actor, Kind.EXPIRY) as pending:
        locked = list(memories.order_by("id").select_for_update(no_key=True))
        for memory in locked:
            pending.change(memory, action, {"status": Status.DELETED}, cause=cause)
    return len(locked)

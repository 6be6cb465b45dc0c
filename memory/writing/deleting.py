"""Soft deletion: the memory leaves every read, and its text stays in its history."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from core.actor import Actor, Credential
from core.errors import Invalid
from core.tenancy import current_tenant
from governance import access
from memory.filters import MemoryFilter
from memory.models import Memory, Status
from memory.selectors import lock_memory, matching_memories, readable_memories, whole_ids
from memory.writing.revising import revision

# Each batch commits by itself, so that a large delete does not hold up the tenant's writers.
_BATCH = 200


def delete_memory(*, actor: Actor, memory_id: UUID) -> None:
    """A chunk stands for the whole memory, which would otherwise go on holding its text."""
    with revision(actor) as pending:
        memory = lock_memory(actor, memory_id)
        access.require(actor, access.Action.DELETE, memory)
        pending.change(memory, "delete", {"status": Status.DELETED})


def delete_by_ids(*, actor: Actor, ids: Collection[UUID]) -> int:
    """Ids that are unknown, hidden or beyond the actor's rights are passed over."""
    named = readable_memories(actor).filter(id__in=whole_ids(ids))
    return _delete_all(actor, named.filter(access.permitted(actor, access.Action.DELETE)), "delete")


def delete_matching(*, actor: Actor, filters: MemoryFilter, exclude_ids: Collection[UUID]) -> int:
    """Deletes what a list with these filters shows, as far as the actor may."""
    deletable = access.permitted(actor, access.Action.DELETE)
    if not filters.narrows():
        raise Invalid.field(None, "Give at least one filter, or this would delete everything")
    matching = matching_memories(actor, filters).filter(deletable, parent=None)
    return _delete_all(actor, matching.exclude(id__in=whole_ids(exclude_ids)), "delete")


def expire_memories() -> None:
    """Reads hide a memory from the moment it expires. This makes the record agree."""
    actor = Actor(Credential.SYSTEM, tenant_id=current_tenant().slug)
    expired = Q(expires_at__lte=timezone.now(), deleted_at=None, parent=None)
    _delete_all(actor, Memory.objects.filter(expired), "expire")


def _delete_all(actor: Actor, memories: QuerySet[Memory], action: str) -> int:
    ids = list(memories.order_by("id").values_list("id", flat=True))
    deleted = 0
    for start in range(0, len(ids), _BATCH):
        batch = memories.filter(id__in=ids[start : start + _BATCH])
        with revision(actor) as pending:
            for memory in batch.order_by("id").select_for_update(no_key=True):
                pending.change(memory, action, {"status": Status.DELETED})
                deleted += 1
    return deleted

"""Archiving, deleting, restoring and confirming by hand, one memory or many."""

from collections import Counter
from collections.abc import Collection
from uuid import UUID

from django.db import transaction

from audit.changes.journal import as_one, new_change
from audit.models import Kind
from core.actor import Actor
from core.errors import Conflict
from governance import access
from memory.models import Memory, Status
from memory.selectors import lock_memories
from memory.writing import duplicates
from memory.writing.editing import apply_as_stated, locked_for_edit
from memory.writing.keeper import SAID_AGAIN, how_far_out
from memory.writing.revising import Revision, revision
from memory.writing.statuses import is_administrator, make_way_for

_KINDS: dict[str, Kind] = {Status.ARCHIVED: Kind.ARCHIVE, Status.DELETED: Kind.DELETE}


def set_status(*, actor: Actor, memory_id: UUID, status: Status) -> tuple[Memory, str]:
    """Returns the memory and its former status. A chunk stands for the whole memory."""
    # Were an author able to restore, it could undo an administrator's delete.
    may_restore = is_administrator(actor)
    kind = _KINDS.get(status, Kind.STATUS)
    with locked_for_edit(actor, kind, memory_id, include_deleted=may_restore) as (pending, memory):
        before = memory.status
        if status == Status.ACTIVE and before in _KINDS and pending.entry.kind == kind:
            pending.entry.kind = Kind.RESTORE
        action = "delete" if status == Status.DELETED else "status_update"
        apply_as_stated(pending, memory, action, make_way_for(pending, memory, status, action))
    return memory, before


@transaction.atomic
def set_statuses(*, actor: Actor, ids: Collection[UUID], status: Status) -> Counter[str]:
    """As one change. Returns why some were passed over. It never overrules a reason unasked."""
    skipped = Counter[str]()
    with as_one(new_change(actor, Kind.BULK)), revision(actor) as pending:
        locked = lock_memories(actor, ids, include_deleted=is_administrator(actor))
        skipped["No such memory."] = len(set(ids) - locked.keys())
        for memory in dict.fromkeys(locked.values()):
            if reason := _why_not(pending, memory, status):
                skipped[reason] += 1
                continue
            action = "delete" if status == Status.DELETED else "status_update"
            try:
                apply_as_stated(
                    pending, memory, action, make_way_for(pending, memory, status, action)
                )
            except Conflict as refusal:
                skipped[refusal.message] += 1
    return +skipped


def _why_not(pending: Revision, memory: Memory, status: Status) -> str | None:
    if not access.allows(pending.actor, access.Action.EDIT, memory):
        return access.refusal(pending.actor, access.Action.EDIT).message
    if status == Status.ACTIVE:
        if memory.status not in _KINDS:
            return "It is neither archived nor deleted."
        return SAID_AGAIN if duplicates.live_twin(memory, {"status": status}) else None
    would_return = how_far_out(status) < how_far_out(memory.status)
    return f"It is {memory.status}, and stays so." if would_return else None

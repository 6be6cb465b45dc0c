"""The review queue: writes that nobody but their writer sees until a reviewer has."""

from uuid import UUID

from django.db.models import QuerySet

from audit.changes.lifts import lift
from audit.models import Effect, Kind
from core.actor import Actor
from core.errors import Conflict, NotFound
from governance.models import Visibility
from memory.models import LIVE_STATUSES, Memory, Status
from memory.selectors import lock_memories, readable_memories
from memory.writing.editing import require_version
from memory.writing.revising import revision
from memory.writing.superseding import supersede


def review_queue(*, actor: Actor, flagged: bool) -> QuerySet[Memory]:
    """What waits or, with `flagged`, what is suspect and was let through."""
    shared = (
        readable_memories(actor.as_reviewer())
        .filter(parent=None)
        .exclude(visibility=Visibility.AGENT)
    )
    if flagged:
        return shared.filter(hold__isnull=True, system_metadata__has_key="threats")
    return shared.filter(hold__isnull=False)


def approve(*, actor: Actor, memory_id: UUID, expected_version: int | None) -> Memory:
    """Releases a held memory, or clears a flag."""
    actor = actor.as_reviewer()
    with revision(actor, Kind.REVIEW) as pending:
        memory, replaced = _lock(actor, memory_id, expected_version)
        pending.set(memory, "approve", {"hold": None, "threats": []})
        if replaced is not None and replaced.status in LIVE_STATUSES and not replaced.corrected:
            supersede(pending, old=replaced, new=memory)
    return memory


def reject(*, actor: Actor, memory_id: UUID, expected_version: int | None) -> Memory:
    """Takes back the edits that made a memory suspect or, if it always was, all of it."""
    actor = actor.as_reviewer()
    with revision(actor, Kind.REVIEW) as pending:
        memory, _ = _lock(actor, memory_id, expected_version)
        first = memory.hold["since_version"] if memory.hold else _first_flagged(memory)
        if first > 1:
            since = memory.versions.filter(version__gte=first - 1).values("change_id")
            edits = Effect.objects.filter(change__in=since, thing_id=memory.id, lifts=[])
            edits = edits.filter(change__kind=Kind.EDIT, follows=False)
            if any(each.changed for each in lift(pending, edits, "reject", held=[memory])):
                if memory.hold is not None:
                    pending.set(memory, "release", {"hold": None})
                return memory
        else:
            lift(pending, pending.caused_by([memory.id]), "reject")
        pending.change(memory, "reject", {"status": Status.DELETED})
    return memory


def _first_flagged(memory: Memory) -> int:
    clean = memory.versions.exclude(system_metadata__has_key="threats").order_by("version").last()
    return clean.version + 1 if clean else 1


def _lock(actor: Actor, memory_id: UUID, expected: int | None) -> tuple[Memory, Memory | None]:
    """The memory, and the one that it asked to supersede."""
    hold = Memory.objects.filter(id=memory_id).values_list("hold", flat=True).first() or {}
    wanted = [UUID(hold["supersedes_id"])] if hold.get("supersedes_id") else []
    locked = lock_memories(actor, [memory_id, *wanted])
    if (memory := locked.get(memory_id)) is None or memory.id != memory_id:
        raise NotFound("No such memory.")
    if memory.hold is None and "threats" not in memory.system_metadata:
        raise Conflict("This memory is neither held nor flagged.")
    require_version(memory, expected)
    return memory, locked.get(wanted[0]) if wanted else None

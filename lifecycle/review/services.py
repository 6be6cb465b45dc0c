"""The review queue: writes that nobody but their writer sees until a reviewer has."""

from uuid import UUID

from django.db.models import QuerySet

from core.actor import Actor
from core.errors import Conflict, NotFound
from governance.models import Visibility
from lifecycle.rollback.impact import reversals_of
from memory.models import LIVE_STATUSES, Link, Memory, Relation, Status, Version
from memory.selectors import lock_memories, readable_memories
from memory.undoing.reverting import apply_reversal, would_duplicate
from memory.writing.editing import require_version
from memory.writing.revising import Revision, revision
from memory.writing.superseding import reinstate, supersede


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
    with revision(actor) as pending:
        memory, replaced = _lock(actor, memory_id, expected_version)
        notes = {name: note for name, note in memory.system_metadata.items() if name != "threats"}
        pending.amend(memory, "approve", {"hold": None, "system_metadata": notes})
        if replaced is not None and replaced.status in LIVE_STATUSES and not replaced.corrected:
            supersede(pending, old=replaced, new=memory)
    return memory


def reject(*, actor: Actor, memory_id: UUID, expected_version: int | None) -> Memory:
    """Takes back the edits that made a memory suspect or, if it always was, all of it."""
    actor = actor.as_reviewer()
    with revision(actor) as pending:
        memory, replaced = _lock(actor, memory_id, expected_version)
        first = memory.hold["since_version"] if memory.hold else _first_flagged(memory)

        def is_rejected(version: Version) -> bool:
            is_edit = memory.hold is not None or version.replaced_through == "update"
            return is_edit and version.version + 1 >= first

        if first > 1:
            rows = Memory.objects.filter(id=memory.id)
            (reversal,) = reversals_of(rows, memory.created_at, is_rejected)
            if reversal.changes and not would_duplicate(reversal.memory, reversal.changes):
                apply_reversal(pending, reversal, "reject", {})
                pending.amend(reversal.memory, "release", {"hold": None})
                return reversal.memory
        if first == 1 and replaced and memory.hold is None and memory.status in LIVE_STATUSES:
            _bring_back(pending, replaced)
        pending.change(memory, "reject", {"status": Status.DELETED})
    return memory


def _first_flagged(memory: Memory) -> int:
    clean = memory.versions.exclude(system_metadata__has_key="threats").order_by("version").last()
    return clean.version + 1 if clean else 1


def _bring_back(pending: Revision, replaced: Memory) -> None:
    if replaced.status == Status.OUTDATED:
        live = replaced.versions.filter(status__in=LIVE_STATUSES).order_by("version").last()
        if live and not would_duplicate(replaced, changes := {"status": live.status}):
            pending.change(replaced, "reject", changes | reinstate(pending, replaced))


def _lock(actor: Actor, memory_id: UUID, expected: int | None) -> tuple[Memory, Memory | None]:
    """The memory, and the one that it superseded or asked to."""
    hold = Memory.objects.filter(id=memory_id).values_list("hold", flat=True).first() or {}
    links = Link.objects.filter(source=memory_id, relation=Relation.SUPERSEDES, retracted_at=None)
    wanted = [UUID(hold["supersedes_id"])] if hold.get("supersedes_id") else []
    wanted += links.values_list("target", flat=True)
    locked = lock_memories(actor, [memory_id, *wanted])
    if (memory := locked.get(memory_id)) is None or memory.id != memory_id:
        raise NotFound("No such memory.")
    if memory.hold is None and "threats" not in memory.system_metadata:
        raise Conflict("This memory is neither held nor flagged.")
    require_version(memory, expected)
    return memory, locked.get(wanted[0]) if wanted else None

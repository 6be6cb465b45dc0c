"""Which entity a name or an id means, after what people have merged and split."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q

from audit.changes.journal import ONE_AT_A_TIME
from core.locks import Lock
from memory.models import Placement

_LOCK = Lock.of_table("memory_placement")


def hold_still() -> None:
    """No merge, split or erasure until the commit: it would miss the rows that this one adds.

    Without the journal's lock, call it before locking any memory or mention.
    """
    _LOCK.take(shared=True)


def rearrange_alone() -> None:
    """Call it before locking any row of the tenant's."""
    # A change calls `hold_still` late, with its rows locked, so none may be under way.
    ONE_AT_A_TIME.take()
    _LOCK.take()


class Placements:
    def __init__(self, name_ids: Collection[UUID], memory_ids: Collection[UUID] = ()) -> None:
        rows = Placement.objects.filter(
            Q(memory=None) | Q(memory__in=memory_ids), name_id__in=name_ids
        )
        self._placed = {(row.name_id, row.memory_id): row.entity_id for row in rows}

    def decided(self, name_id: UUID, memory_id: UUID | None = None) -> UUID | None:
        """Without a memory, what was decided for all."""
        return self._placed.get((name_id, memory_id))

    def entity_id(self, name_id: UUID, memory_id: UUID | None = None) -> UUID:
        return self.decided(name_id, memory_id) or self.decided(name_id) or name_id


def current_id(entity_id: UUID) -> UUID:
    """An id outlives a merge, and leads to the entity that was kept."""
    return Placements([entity_id]).entity_id(entity_id)

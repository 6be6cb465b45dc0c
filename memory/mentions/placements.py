"""Which entity a name or an id means, after what people have merged and split."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q

from core.locks import Lock
from memory.models import Placement

_LOCK = Lock.of_table("memory_placement")


def hold_still() -> None:
    """No merge or split until the commit: it would miss the rows that this transaction adds."""
    _LOCK.take(shared=True)


def rearrange_alone() -> None:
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

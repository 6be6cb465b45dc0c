"""Counts among any number of memories at a fixed cost: exact where few, and else from a sample."""

from typing import Any

from django.db.models import Aggregate, QuerySet

from memory.models import Memory
from memory.models.memory import LOT

SAMPLED = 5000
MOST_COUNTED = 1000
_LOTS = 2**32


class Census:
    """The sample is drawn from the reader's own memories, so hidden ones sway no figure."""

    def __init__(self, memories: QuerySet[Memory]) -> None:
        drawn = memories.annotate(lot=LOT).order_by("lot")
        beyond = drawn.values_list("lot", flat=True)[SAMPLED : SAMPLED + 1]
        self.is_estimated = bool(beyond)
        # The sample fills a part of all possible lots, and so is about that part of the memories.
        self._scale = _LOTS / (beyond[0] + _LOTS // 2) if beyond else 1
        self.sample = Memory.objects.filter(id__in=drawn.values("id")[:SAMPLED])

    def totals(self, **sums: Aggregate) -> dict[str, int]:
        found = self.sample.aggregate(**sums)
        return {name: round(found[name] * self._scale) for name in sums}

    def count(self, rows: QuerySet[Any], memory: str = "id") -> int:
        """For rows that an index finds, since a sample would miss the few.

        `memory` is their column that names one of the memories.
        """
        if not self.is_estimated:
            return rows.count()
        if (found := rows[: MOST_COUNTED + 1].count()) <= MOST_COUNTED:
            return found
        sampled = rows.filter(**{f"{memory}__in": self.sample.values("id")}).count()
        return max(found, round(sampled * self._scale))

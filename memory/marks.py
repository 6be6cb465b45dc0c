"""Marks: the server suspects that a later memory has replaced this one, and both stay active."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Coalesce

from core.actor import Actor
from core.schema import Output
from core.sql import Sql
from governance import access
from memory.models import Memory, Outcome, Ruling
from memory.selectors import visible

IS_MARKED = Sql("""(
    SELECT true FROM memory_ruling
    WHERE memory_id = memory_memory.id AND outcome = 'suspected' AND ended_at IS NULL LIMIT 1
)""")
"""A column that saves most reads the look-up. It does not ask who may know of the mark."""

_LATER_DATE = Coalesce("other__ts_valid_start", "other__created_at")


class Mark(NamedTuple):
    by: UUID
    at: datetime


class Marked(Output):
    perhaps_replaced_by: UUID | None = None
    """A later memory that may have replaced this one. The server only suspects it."""
    perhaps_replaced_at: datetime | None = None
    """The date of that one."""

    def take(self, mark: Mark | None) -> None:
        self.perhaps_replaced_by, self.perhaps_replaced_at = mark or (None, None)

    def caution(self, number: int | None = None) -> str:
        """To follow the memory's own date, wherever it is quoted. `number` cites the later one."""
        if self.perhaps_replaced_at is None:
            return ""
        by = "" if number is None else f" by [{number}]"
        return f", perhaps replaced{by} on {self.perhaps_replaced_at.date()}"


def standing_marks(actor: Actor, ids: Collection[UUID]) -> QuerySet[Ruling]:
    """Those on these memories whose later one the actor could find, by that one's date."""
    findable = Memory.objects.filter(visible(actor, access.Action.BROWSE), id=OuterRef("other"))
    own = Ruling.objects.filter(memory__in=ids, outcome=Outcome.SUSPECTED, ended_at=None)
    return own.filter(Exists(findable)).order_by(_LATER_DATE, "other")


def marks_on(actor: Actor, ids: Collection[UUID]) -> dict[UUID, Mark]:
    """The latest mark on each, for memories that the actor may read."""
    rows = standing_marks(actor, ids).values_list("memory", "other", _LATER_DATE) if ids else []
    return {memory: Mark(other, at) for memory, other, at in rows}

"""A `Q` over memories, worked out on a resident table. So the access rule is still written once."""

import time
from functools import reduce
from itertools import combinations
from operator import and_, or_
from typing import Any
from uuid import UUID

import numpy as np
from django.db.models import Q
from django.db.models.functions import Now
from numpy.typing import NDArray

from core.actor import DELETED
from memory.indexing.columns import NO_KEY, Column, days, key
from memory.resident.table import Table

Flags = NDArray[np.bool_]

COLUMNS = {
    "visibility": Column("visibility"),
    "fleet_id": Column("fleet_id"),
    "agent_id": Column("agent_id"),
    "user_key": Column("user_key::text"),
    "collection": Column("collection"),
    "hold": Column("CASE WHEN hold IS NOT NULL THEN coalesce(hold ->> 'by', '/') END"),
    "source_fleets": Column("""CASE WHEN source_fleets = '{}' THEN '' ELSE (
        SELECT string_agg(fleet, '/' ORDER BY fleet COLLATE "C")
        FROM (SELECT DISTINCT unnest(source_fleets) fleet) fleets
    ) END"""),
    "expires_at": days("expires_at"),
}
"""Besides those for ranking."""
KEPT = "deleted_at IS NULL AND withdrawn_by_id IS NULL AND child_count = 0"
"""The memories that a table holds."""

_ALWAYS_NULL = {"deleted_at", "withdrawn_by"}
_KEYED = {"visibility", "fleet_id", "agent_id", "user_key", "collection"}
_KEYED |= {"status", "memory_type", "run_id", "workspace"}
_FEW = 8


class NotHeld(Exception):
    """The condition is about something that a table lacks, such as metadata."""


def today() -> float:
    return time.time() / 86_400


class Conditions:
    """For one state of a table. It remembers each comparison, since rules share many."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._equal: dict[tuple[str, int], Flags] = {}

    def met(self, q: Q) -> Flags:
        return np.asarray(self._of(q) & self._table["is_there"])

    def _of(self, node: Any) -> Any:
        if isinstance(node, tuple):
            return self._lookup(*node)
        if not isinstance(node, Q) or node.connector == Q.XOR:
            raise NotHeld
        if not node.children:
            return np.True_
        flags = reduce(and_ if node.connector == Q.AND else or_, map(self._of, node.children))
        return ~flags if node.negated else flags

    def _lookup(self, lookup: str, value: Any) -> Any:
        column, _, how = lookup.partition("__")
        match how, value:
            case "", None if column in _ALWAYS_NULL:
                return np.True_
            case "", None if column == "expires_at":
                return np.isnan(self._table[column])
            case "gt", Now() if column == "expires_at":
                return self._table[column] > today()
            case "isnull", bool() if column in _KEYED or column == "hold":
                return self._is(column, NO_KEY) if value else ~self._is(column, NO_KEY)
            case "by", str() if column == "hold":
                return self._is(column, key(value))
            case "contained_by", list() if column == "source_fleets" and len(value) < _FEW:
                fleets = sorted(set(value))
                some = (each for n in range(len(fleets) + 1) for each in combinations(fleets, n))
                return self._among(column, list(map("/".join, some)))
            case "", str() | UUID() | None if column in _KEYED:
                return self._is(column, key(value))
            case "in", list() | tuple() if column in _KEYED:
                return self._among(column, [each for each in value if each is not None])
            case "named", str() if column in _KEYED:
                return self._among(column, [value, value + DELETED])
        raise NotHeld

    def _among(self, column: str, values: list[Any]) -> Flags:
        if not 0 < len(values) <= _FEW:
            return np.isin(self._table[column], np.array(list(map(key, values)), np.int64))
        return reduce(or_, (self._is(column, key(value)) for value in values))

    def _is(self, column: str, wanted: int) -> Flags:
        if (column, wanted) not in self._equal:
            self._equal[column, wanted] = self._table[column] == wanted
        return self._equal[column, wanted]

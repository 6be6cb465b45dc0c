"""What ranking reads of each passage, as arrays: the same from a statement and from memory."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory.indexing.traits import FINGERPRINT_BYTES

Columns = dict[str, NDArray[Any]]
"""By name, each with one entry for each passage."""

SAYING = """hash_record_extended(ROW(
    CASE WHEN parent_id IS NULL THEN content_digest ELSE content || (
        SELECT content_digest FROM memory_memory whole WHERE id = memory_memory.parent_id
    ) END, CASE WHEN title_is_stated THEN title END,
    user_key, fleet_id, workspace, metadata, source_uri, collection, doc_id, entity_links,
    subject_entity_id, predicate, object_value, ts_valid_start, ts_valid_end, status, agent_trust
), 0)"""
"""Equal for copies. Who wrote one, in which run and when makes no difference."""

NO_KEY = 0
ID = np.dtype("V16")


class Column(NamedTuple):
    sql: str
    dtype: Any = None
    """None for a text that is held only as its `key`. Among numbers, an absent one is NaN."""


def days(column: str) -> Column:
    return Column(f"date_part('epoch', {column}) / 86400", np.float64)


USE = {"uses": Column("recall_count", np.float32), "last_used": days("last_recalled_at")}
RANKING = {
    "id": Column("uuid_send(id)", ID),
    "run_id": Column("run_id"),
    "speaker": Column("speaker", object),
    "status": Column("status"),
    "memory_type": Column("memory_type"),
    "workspace": Column("workspace"),
    "fingerprint": Column("fingerprint", f"V{FINGERPRINT_BYTES}"),
    "saying": Column(SAYING, np.int64),
    "length": Column("term_total", np.float32),
    "position": Column("run_position", np.float32),
    "asks": Column("asks", np.bool_),
    "question_share": Column("question_share", np.float32),
    "name_count": Column("name_count", np.uint8),
    "tells_time": Column("tells_time", np.bool_),
    "self_report": Column("self_report", np.uint8),
    "subject": Column("coalesce(subject, -1)", np.int64),
    "offset": Column("utc_offset", np.int16),
    "weight": Column("weight", np.float64),
    "pinned": Column("pinned", np.bool_),
    "written": days("created_at"),
    "begins": days("ts_valid_start"),
    "ends": days("ts_valid_end"),
    "about_first": Column("about_first - DATE 'epoch'", np.float32),
    "about_last": Column("about_last - DATE 'epoch'", np.float32),
    **USE,
}
SOURCE = """memory_memory LEFT JOIN LATERAL (
    SELECT recall_count, last_recalled_at FROM memory_usage WHERE memory_id = id LIMIT 1
) used ON true"""


def key(text: object) -> int:
    """A number that stands for a text in this process alone, and from which none can be read."""
    return NO_KEY if text is None else hash(str(text)) or 1


def listed(columns: Mapping[str, Column]) -> str:
    return ", ".join(column.sql for column in columns.values())


def as_arrays(columns: Mapping[str, Column], rows: Sequence[Sequence[Any]]) -> Columns:
    """Each row begins with these columns. Any further ones are passed over."""
    values = zip(*rows, strict=True) if rows else [()] * len(columns)
    return {
        name: _array(column, each)
        for (name, column), each in zip(columns.items(), values, strict=False)
    }


def _array(column: Column, values: Sequence[Any]) -> NDArray[Any]:
    if column.dtype is None:
        keys = {value: key(value) for value in set(values)}
        return np.array([keys[value] for value in values], np.int64)
    if column.dtype is object:
        shared: dict[str, str] = {}
        values = [shared.setdefault(value, value) for value in values]
    return np.array(values, column.dtype)


def places(run_ids: NDArray[np.int64], positions: NDArray[Any]) -> NDArray[np.int64]:
    """For turns: numbers that are one apart where the turns are."""
    return run_ids + positions.astype(np.int64)

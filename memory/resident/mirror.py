"""Fills one tenant's table from the database, and keeps it in step."""

import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np
from pydantic_core import from_json

from core.prepared import run_prepared
from core.sql import Sql, sql, uuid_array
from memory.indexing import columns
from memory.indexing.columns import RANKING, USE, Column, as_arrays, listed
from memory.indexing.spaces import Space
from memory.resident import conditions
from memory.resident.table import Rows, Table
from tenants.models import Tenant

PAGE = 250
"""Passages read at once. Searches of the tenant wait meanwhile."""
_USES_AT_ONCE = 5000

_HELD = RANKING | conditions.COLUMNS | {"is_counted": Column("terms IS NOT NULL", np.bool_)}
_USED = {"id": RANKING["id"], **USE}
_PASSAGES = f"""
    SELECT {{columns}}, coalesce(terms::text, '{{{{}}}}'), (
        SELECT halfvec_send(vector) FROM memory_embedding WHERE memory_id = id AND space = {{space}}
    ) FROM {columns.SOURCE} WHERE {conditions.KEPT} AND {{which}}
"""
_USES = f"SELECT {listed(_USED)} FROM {columns.SOURCE} WHERE id = ANY({{ids}}::uuid[])"
# A table that is locked for long must not keep an erasure from the other tenants' copies.
_IMPATIENT = Sql("SET LOCAL lock_timeout = '2s'")
_COLUMNS = Sql(listed(_HELD))
# pgvector's binary form: the width and a spare, then the halves, all of two bytes and big-endian.
_HALVES, _HEADER = np.dtype(">f2"), 2

_BYTES_BESIDES_THE_VECTOR = 460


def expected_bytes(passages: int, space: Space) -> int:
    return passages * (_BYTES_BESIDES_THE_VECTOR + space.survey.dimensions)


class Mirror:
    """Hold `lock` to read or change its table. Its statements need the tenant to be entered."""

    def __init__(self, tenant: Tenant, space: Space, *, expected: int) -> None:
        self.tenant, self.space = tenant, space
        centre = np.array(space.survey.centre or [0] * space.survey.dimensions, np.float32)
        self.table = Table(as_arrays(_HELD, []), centre, expected=expected)
        self._expected_bytes = expected_bytes(expected, space)
        self.lock = threading.RLock()
        self.used_at = time.monotonic()
        self.is_loaded = False
        self._loaded_to: bytes | None = None
        self._noting = threading.Lock()
        self._stale: dict[str, set[bytes]] = {"passage": set(), "use": set()}

    @property
    def nbytes(self) -> int:
        return self.table.nbytes if self.is_loaded else max(self.table.nbytes, self._expected_bytes)

    @property
    def backlog(self) -> int:
        return len(self._stale["passage"])

    @property
    def is_behind(self) -> bool:
        return any(self._stale.values())

    @property
    def needs_work(self) -> bool:
        return self.is_behind or not (self.is_loaded and self.table.is_tidy)

    def note(self, kind: str, ids: Collection[bytes]) -> None:
        with self._noting:
            self._stale[kind].update(ids)

    def load_a_page(self) -> None:
        """In the order of ids. What changes meanwhile is noted, and read again."""
        after = "id >= {id}::uuid" if self._loaded_to is None else "id > {id}::uuid"
        which = sql(f"{after} ORDER BY id LIMIT {PAGE}", id=(self._loaded_to or bytes(16)).hex())
        with self.lock:
            rows = self._read(which)
            if ids := rows.columns["id"].tolist():
                self.table.replace(ids, rows)
                self._loaded_to = ids[-1]
            self.is_loaded = len(ids) < PAGE

    def catch_up(self, most: int = sys.maxsize) -> None:
        """On the passages that were noted, or on any so many of them."""
        with self.lock:
            if not self.is_behind:
                return
            with self._taken("passage", most) as ids:
                if ids:
                    which = sql("id = ANY({ids}::uuid[])", ids=uuid_array(ids))
                    self.table.replace(ids, self._read(which))
            with self._taken("use", _USES_AT_ONCE) as ids:
                if ids:
                    self.table.update(
                        as_arrays(_USED, run_prepared(sql(_USES, ids=uuid_array(ids)), _IMPATIENT))
                    )

    def tidy(self) -> None:
        steps, is_done = self.table.tidy(), False
        while not is_done:
            with self.lock:
                is_done = next(steps, True) is True

    @contextmanager
    def _taken(self, kind: str, most: int) -> Iterator[list[bytes]]:
        """Before they are read, so that a change during the reading is noted anew."""
        with self._noting:
            stale = self._stale[kind]
            ids = [stale.pop() for _ in range(min(most, len(stale)))]
        try:
            yield ids
        except BaseException:
            self.note(kind, ids)
            raise

    def _read(self, which: Sql) -> Rows:
        rows = run_prepared(
            sql(_PASSAGES, columns=_COLUMNS, space=self.space.id, which=which), _IMPATIENT
        )
        width = _HEADER + self.space.survey.dimensions
        absent = np.full(width, np.nan, _HALVES).tobytes()
        halves = np.frombuffer(b"".join(row[-1] or absent for row in rows), _HALVES)
        return Rows(
            as_arrays(_HELD, rows),
            # The parser's cache would keep erased words.
            from_json(f"[{','.join(row[-2] for row in rows)}]", cache_strings=False),
            halves.reshape(-1, width)[:, _HEADER:].astype(np.float32),
        )

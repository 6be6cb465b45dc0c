"""The candidates of one search, as columns that signals can compute on."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.sql import Sql, sql
from memory.indexing.traits import FINGERPRINT_BYTES
from memory.search.copies import SAYING
from memory.search.plan import Plan, Word

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

REACH = 10
"""How many turns to either side count as a turn's context."""

# Times are in days since 1970, and anything absent becomes NaN.
_COLUMNS = {
    "id": "id::text",
    "run": "run_id",
    "speaker": "speaker",
    "status": "status",
    "type": "memory_type",
    "fingerprint": "fingerprint",
    "saying": SAYING,
    "cosine": """(SELECT -(vector <#> (TABLE asked)) FROM memory_embedding
                 WHERE memory_id = id AND space = {space})""",
    "length": "term_total",
    "position": "run_position",
    "asks": "asks",
    "question_share": "question_share",
    "name_count": "name_count",
    "tells_time": "tells_time",
    "self_report": "self_report",
    "subject": "subject",
    "offset": "utc_offset",
    "weight": "weight",
    "pinned": "pinned",
    "in_workspace": "workspace = {workspace}",
    "written": "date_part('epoch', created_at) / 86400",
    "begins": "date_part('epoch', ts_valid_start) / 86400",
    "ends": "date_part('epoch', ts_valid_end) / 86400",
    "about_first": "about_first - DATE 'epoch'",
    "about_last": "about_last - DATE 'epoch'",
    "uses": "recall_count",
    "last_used": "date_part('epoch', last_recalled_at) / 86400",
}
NAMES = list(_COLUMNS)
SPEAKER, STATUS, COSINE = map(NAMES.index, ["speaker", "status", "cosine"])
_FIRST_NUMBER = COSINE
_SELECT = f"""
    WITH asked AS MATERIALIZED (SELECT {{vector}}::halfvec)
    SELECT {", ".join(_COLUMNS.values())} {{frequencies}} FROM memory_memory LEFT JOIN LATERAL (
        SELECT recall_count, last_recalled_at FROM memory_usage WHERE memory_id = id LIMIT 1
    ) used ON true WHERE {{where}}
"""


def select(plan: Plan, where: Sql) -> Sql:
    """A row for each memory: the columns above, then how often it has each of the plan's terms.

    `where` may refer to the query's vector as `(TABLE asked)`.
    """
    texts: list[str | None] = [term.text for term in plan.terms]
    # In fours, so that fewer statements serve all queries.
    texts += [None] * (-len(texts) % 4)
    return sql(
        _SELECT,
        vector=plan.vector_literal,
        space=plan.space,
        workspace=plan.workspace,
        frequencies=Sql(", (terms -> %s::text)::int" * len(texts), texts),
        where=where,
    )


class Pool:
    cosine: Floats
    length: Floats
    position: Floats
    asks: Floats
    question_share: Floats
    name_count: Floats
    tells_time: Floats
    self_report: Floats
    subject: Floats
    offset: Floats
    weight: Floats
    pinned: Floats
    in_workspace: Floats
    written: Floats
    begins: Floats
    ends: Floats
    about_first: Floats
    about_last: Floats
    uses: Floats
    last_used: Floats

    def __init__(self, plan: Plan, rows: Sequence[tuple[Any, ...]]) -> None:
        # Newest first, which then settles every tie.
        columns = list(zip(*sorted(rows, reverse=True), strict=False))[
            : len(NAMES) + len(plan.terms)
        ]
        self.size = len(rows)
        self.ids: tuple[str, ...] = columns[0]
        labels = columns[1:_FIRST_NUMBER]
        self._runs, self.speakers, self.statuses, self.types, self._fingerprints, self.sayings = (
            labels
        )
        numbers = np.array(columns[_FIRST_NUMBER:], float)
        for name, values in zip(NAMES[_FIRST_NUMBER:], numbers, strict=False):
            setattr(self, name, values)
        self.frequencies: Floats = np.fmax(numbers[len(NAMES) - _FIRST_NUMBER :].T, 0)
        self.is_turn: Flags = ~np.isnan(self.position)
        self.has_keyword: Flags = self.frequencies.any(axis=1)

    def having(self, word: Word) -> Flags:
        return np.asarray(self.frequencies[:, word.columns].any(axis=1))

    @cached_property
    def is_copy(self) -> Flags:
        """All but one of those that say the same."""
        last = {saying: row for row, saying in enumerate(self.sayings)}
        return np.array([last[saying] != row for row, saying in enumerate(self.sayings)])

    @cached_property
    def fingerprints(self) -> NDArray[np.uint64]:
        packed = np.frombuffer(b"".join(self._fingerprints), np.uint64)
        return packed.reshape(self.size, FINGERPRINT_BYTES // 8)

    @cached_property
    def run_numbers(self) -> NDArray[np.int64]:
        """Equal for turns of one run. Any other memory is a run of its own."""
        first: dict[str, int] = {}
        numbers = [first.setdefault(run, row) for row, run in enumerate(self._runs)]
        return np.where(self.is_turn, numbers, self.size + np.arange(self.size))

    @cached_property
    def _neighbours(self) -> NDArray[np.int64]:
        """Of several rows at one place, the first."""
        places = (self.run_numbers << 32) + np.fmax(self.position, 0).astype(int)
        order = np.argsort(places, kind="stable")
        wanted = places + np.arange(-REACH, REACH + 1)[:, None]
        found = order[np.minimum(np.searchsorted(places, wanted, sorter=order), self.size - 1)]
        return np.where(places[found] == wanted, found, self.size)

    def around(self, values: Floats) -> Floats:
        """`result[REACH + n]` has the values of the turns n places on: 0 if not in the pool.

        A turn that is stored in pieces has the greatest of theirs.
        """
        padded = np.concatenate([values, np.zeros((1, *values.shape[1:]))])
        first = self._neighbours[REACH]
        later = np.flatnonzero(first != np.arange(self.size))
        np.maximum.at(padded, first[later], values[later])
        return padded[self._neighbours]

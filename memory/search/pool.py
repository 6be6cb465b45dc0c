"""The candidates of one search, as columns that signals can compute on."""

import math
from collections.abc import Collection
from uuid import UUID

import numpy as np
from django.utils.functional import cached_property
from numpy.typing import NDArray

from memory.indexing.columns import Columns, key, places
from memory.indexing.traits import FINGERPRINT_BYTES
from memory.models import Status
from memory.search.plan import Word

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

REACH = 10
"""How many turns to either side count as a turn's context."""
NEAR = 3
"""How many of them are next to it."""

_OFFSETS = np.arange(-REACH, REACH + 1)[:, None]
_OUTDATED = key(Status.OUTDATED)


def newest_first(ids: NDArray[np.void]) -> NDArray[np.intp]:
    """That order settles every tie."""
    return ids.view("S16").argsort(kind="stable")[::-1]


class Pool:
    """Its columns are `RANKING`, each one's `cosine`, and its `frequencies` of the plan's terms.

    Times are in days since 1970, and anything absent is NaN.
    """

    cosine: Floats
    frequencies: Floats
    length: Floats
    position: Floats
    asks: Floats
    question_share: Floats
    name_count: Floats
    tells_time: Floats
    self_report: Floats
    weight: Floats
    pinned: Floats
    written: Floats
    begins: Floats
    ends: Floats
    uses: Floats
    last_used: Floats

    def __init__(self, columns: Columns) -> None:
        """The rows are in the order of `newest_first`."""
        self.columns = columns
        self.size = len(columns["id"])
        for name in Pool.__annotations__:
            setattr(self, name, self.columns[name].astype(np.float64, copy=False))
        self.is_turn: Flags = self.position >= 0
        self.has_turns = bool(self.is_turn.any())
        self.is_outdated: Flags = self.columns["status"] == _OUTDATED
        self.has_term: Flags = self.frequencies > 0
        self.has_keyword: Flags = np.asarray(self.has_term.any(axis=1))

    @classmethod
    def of_unsorted(cls, columns: Columns) -> "Pool":
        order = newest_first(columns["id"])
        return cls({name: values[order] for name, values in columns.items()})

    def id_at(self, row: int) -> UUID:
        return UUID(bytes=self.columns["id"][row].tobytes())

    def row_of(self, id: UUID) -> int | None:
        return self._rows.get(id.bytes)

    def rows_of(self, ids: Collection[UUID]) -> list[int]:
        """Of those that are here."""
        return [row for id in ids if (row := self.row_of(id)) is not None]

    def cosine_at(self, row: int) -> float | None:
        return None if math.isnan(cosine := self.cosine.item(row)) else min(cosine, 1.0)

    def plus(self, other: "Pool") -> "Pool":
        """Where both have a row, this one's counts."""
        both = {n: np.concatenate([own, other.columns[n]]) for n, own in self.columns.items()}
        _, firsts = np.unique(both["id"].view("S16"), return_index=True)
        return Pool({name: values[firsts[::-1]] for name, values in both.items()})

    def without(self, ids: Collection[UUID]) -> "Pool":
        rows = self.rows_of(ids)
        return Pool({name: np.delete(values, rows, 0) for name, values in self.columns.items()})

    def having(self, word: Word) -> Flags:
        if len(word.columns) == 1:
            return self.has_term[:, word.columns[0]]
        return np.asarray(self.has_term[:, word.columns].any(axis=1))

    @cached_property
    def _rows(self) -> dict[bytes, int]:
        return {id: row for row, id in enumerate(self.columns["id"].tolist())}

    @cached_property
    def copies(self) -> NDArray[np.intp]:
        """The rows of all but one of those that say the same."""
        order = self.columns["saying"].argsort()
        sayings = self.columns["saying"][order]
        return np.asarray(order[:-1][sayings[:-1] == sayings[1:]])

    @cached_property
    def fingerprints(self) -> NDArray[np.uint64]:
        packed = self.columns["fingerprint"].view(np.uint64)
        return packed.reshape(self.size, FINGERPRINT_BYTES // 8)

    @cached_property
    def _runs(self) -> "_Runs":
        return _Runs(self)

    @property
    def run_numbers(self) -> NDArray[np.intp]:
        """Equal for turns of one run. Any other memory is a run of its own."""
        return self._runs.numbers

    def around(self, values: Floats, first: int = -REACH, last: int = REACH) -> Floats:
        """For each row, the values of the turns from `first` to `last` places on: 0 if not here.

        Rows are the last axis, and those turns become the one before it.
        A turn that is stored in pieces has the greatest of theirs.
        """
        padded = np.zeros((*values.shape[:-1], self.size + 1))
        padded[..., :-1] = values
        neighbours = self._runs.neighbours
        if len(later := self._runs.later_pieces):
            np.maximum.at(padded.T, neighbours[REACH][later], values.T[later])
        return padded.take(neighbours[REACH + first : REACH + last + 1], axis=-1)


class _Runs:
    """Lays the rows on one line, with no gap longer than it takes to be out of reach."""

    def __init__(self, pool: Pool) -> None:
        rows = np.arange(pool.size)
        runs = np.where(pool.is_turn, pool.columns["run_id"], rows)
        own = places(runs, np.fmax(pool.position, 0))
        order = own.argsort()
        own, runs = own[order], runs[order]
        is_new_run = (runs[1:] != runs[:-1]) | ~pool.is_turn[order[1:]]
        steps = np.zeros((2, pool.size), np.intp)
        steps[0, 1:] = is_new_run
        steps[1, 1:] = np.where(is_new_run, REACH + 1, np.minimum(own[1:] - own[:-1], REACH + 1))
        laid_out = np.empty_like(steps)
        laid_out[:, order] = steps.cumsum(axis=1)
        self.numbers: NDArray[np.intp] = laid_out[0]
        spots = laid_out[1] + REACH
        row_at = np.full(spots[order[-1]] + REACH + 1, pool.size)
        row_at[spots] = rows
        self.neighbours: NDArray[np.intp] = row_at[spots + _OFFSETS]
        """Of several rows at one place, always the same."""
        (self.later_pieces,) = (self.neighbours[REACH] != rows).nonzero()

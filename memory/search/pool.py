"""The candidates of one search, as columns that signals can compute on."""

from collections.abc import Collection
from functools import cached_property
from uuid import UUID

import numpy as np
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
        # Newest first, which then settles every tie.
        order = np.argsort(columns["id"].view("S16"))[::-1]
        self.columns = {name: values[order] for name, values in columns.items()}
        self.size = len(order)
        for name in Pool.__annotations__:
            setattr(self, name, self.columns[name].astype(np.float64, copy=False))
        self.is_turn: Flags = ~np.isnan(self.position)
        self.is_outdated: Flags = self.columns["status"] == _OUTDATED
        self.has_term: Flags = self.frequencies > 0
        self.has_keyword: Flags = self.has_term.any(axis=1)

    def id_at(self, row: int) -> UUID:
        return UUID(bytes=self.columns["id"][row].tobytes())

    def row_of(self, id: UUID) -> int | None:
        return self._rows.get(id.bytes)

    def rows_of(self, ids: Collection[UUID]) -> list[int]:
        """Of those that are here."""
        return [row for id in ids if (row := self.row_of(id)) is not None]

    def cosine_at(self, row: int) -> float | None:
        return None if np.isnan(cosine := self.cosine[row]) else min(float(cosine), 1.0)

    def plus(self, other: "Pool") -> "Pool":
        """Where both have a row, this one's counts."""
        both = {n: np.concatenate([own, other.columns[n]]) for n, own in self.columns.items()}
        _, firsts = np.unique(both["id"].view("S16"), return_index=True)
        return Pool({name: values[firsts] for name, values in both.items()})

    def without(self, ids: Collection[UUID]) -> "Pool":
        rows = self.rows_of(ids)
        return Pool({name: np.delete(values, rows, 0) for name, values in self.columns.items()})

    def having(self, word: Word) -> Flags:
        return np.asarray(self.has_term[:, word.columns].any(axis=1))

    @cached_property
    def _rows(self) -> dict[bytes, int]:
        return {id: row for row, id in enumerate(self.columns["id"].tolist())}

    @cached_property
    def copies(self) -> NDArray[np.intp]:
        """The rows of all but one of those that say the same."""
        order = np.argsort(self.columns["saying"], kind="stable")
        sayings = self.columns["saying"][order]
        return order[:-1][sayings[:-1] == sayings[1:]]

    @cached_property
    def fingerprints(self) -> NDArray[np.uint64]:
        packed = self.columns["fingerprint"].view(np.uint64)
        return packed.reshape(self.size, FINGERPRINT_BYTES // 8)

    @cached_property
    def run_numbers(self) -> NDArray[np.intp]:
        """Equal for turns of one run. Any other memory is a run of its own."""
        runs = self.columns["run_id"]
        return np.where(
            self.is_turn, np.sort(runs).searchsorted(runs), self.size + np.arange(self.size)
        )

    @cached_property
    def _neighbours(self) -> NDArray[np.intp]:
        """Of several rows at one place, the first."""
        own = places(self.run_numbers << 32, np.fmax(self.position, 0))
        distinct, firsts, ranks = np.unique(own, return_index=True, return_inverse=True)
        # Closing each gap that no reach can span puts all runs on one short line.
        line = REACH + np.r_[0, np.minimum(np.diff(distinct), REACH + 1).cumsum()]
        row_at = np.full(line[-1] + REACH + 1, self.size)
        row_at[line] = firsts
        return row_at[line[ranks] + _OFFSETS]

    @cached_property
    def _later_pieces(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._neighbours[REACH] != np.arange(self.size))

    def around(self, values: Floats, first: int = -REACH, last: int = REACH) -> Floats:
        """For each row, the values of the turns from `first` to `last` places on: 0 if not here.

        Rows are the last axis, and those turns become the one before it.
        A turn that is stored in pieces has the greatest of theirs.
        """
        padded = np.zeros((*values.shape[:-1], self.size + 1))
        padded[..., :-1] = values
        if len(later := self._later_pieces):
            np.maximum.at(padded.T, self._neighbours[REACH][later], values.T[later])
        return padded.take(self._neighbours[REACH + first : REACH + last + 1], axis=-1)

"""One tenant's passages in arrays: their columns, their vectors in int8, and their postings.

A passage that changes gets a new slot. The old one is blanked at once, and is used again when
`tidy` has taken it out of the postings. Nothing here locks, or knows of the database.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import simsimd
from numpy.typing import NDArray

from inference.embedding.base import Vector
from memory.indexing.columns import Columns, key, places
from memory.models import TermCount
from memory.resident.postings import Keys, Postings, Slots

_ROOM_TO_GROW = 1.25
_OBJECTS_BYTES = 16_000
_LARGEST_CODE = 127


class Rows(NamedTuple):
    columns: Columns
    terms: Sequence[dict[str, int]]
    vectors: NDArray[np.float32]
    """NaN where there is none."""


class Table:
    def __init__(self, no_rows: Columns, centre: Vector, *, expected: int) -> None:
        """Vectors are held less the `centre`, which most of some models' bits would go to."""
        self._centre = centre
        own: Columns = {
            "is_there": np.zeros(0, np.bool_),
            "is_said": np.zeros(0, np.bool_),
            "codes": np.zeros((0, len(centre)), np.int8),
            "scale": np.zeros(0, np.float32),
        }
        self._arrays = no_rows | own
        self._free: list[int] = []
        self._blanked: list[int] = []
        self.size = 0
        """Of slots that have ever been used."""
        self.version = 0
        self.views: dict[Any, Any] = {}
        """For readers to keep what they have worked out from this version."""
        self.postings = Postings()
        """Of terms, speakers and subjects, whose keys never meet."""
        self.directory = Postings()
        """Of ids, and of turns' places. It is apart since it has far fewer blocks to look in."""
        self.is_tidy = True
        self._make_room(expected)
        self._measure()

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._arrays[column][: self.size]

    def at(self, slots: Slots, columns: Collection[str]) -> Columns:
        return {name: self._arrays[name][slots] for name in columns}

    def find(self, ids: Collection[bytes]) -> Slots:
        """The slots of those that are here, in no order."""
        slots = np.unique(self.directory.having_any(_id_keys(ids)))
        return slots[self._arrays["is_there"][slots]]

    def replace(self, ids: Collection[bytes], rows: Rows) -> None:
        """Those of the ids that have no row are gone."""
        old = self.find(ids)
        for array in self._arrays.values():
            array[old] = np.zeros((), array.dtype) if array.dtype != object else None
        self._blanked += old.tolist()
        if len(rows.terms):
            self._add(rows)
        self.version += 1
        self.views.clear()
        self.is_tidy = False
        self._measure()

    def update(self, columns: Columns) -> None:
        """Columns that no posting and no right depends on, with `id` to say whose."""
        place = {id: at for at, id in enumerate(columns["id"].tolist())}
        slots = self.find(place)
        rows = [place[id] for id in self._arrays["id"][slots].tolist()]
        for name, values in columns.items():
            self._arrays[name][slots] = values[rows]

    def tidy(self) -> Iterator[None]:
        """It pauses after each short step, so that others can use the table."""
        self.is_tidy = True
        if blanked := list(self._blanked):
            is_gone = np.zeros(self.size, np.bool_)
            is_gone[blanked] = True
            yield from self.postings.drop(is_gone)
            yield from self.directory.drop(is_gone)
            del self._blanked[: len(blanked)]
            self._free += blanked
        while self.postings.merge() or self.directory.merge():
            yield
        self._measure()

    def rough_cosines(self, query: Vector, among: Slots | slice) -> NDArray[np.float32]:
        """With the query in int8 too. NaN where there is no vector."""
        scale = float(np.abs(query).max()) / _LARGEST_CODE
        codes = np.rint(query / scale).astype(np.int8)[None]
        found = simsimd.cdist(codes, self["codes"][among], metric="dot", out_dtype="float32")
        dots: NDArray[np.float32] = np.asarray(found)[0]
        dots *= self["scale"][among]
        dots *= scale
        dots += query @ self._centre
        return dots

    def cosines(self, query: Vector, slots: Slots) -> NDArray[np.float32]:
        """Within about 0.001 of the stored vectors'."""
        # Not `@`, whose sums depend on a row's place, so that copies would not tie.
        dots = np.vecdot(self["codes"].take(slots, axis=0).astype(np.float32), query)
        return np.asarray(dots * self["scale"][slots] + query @ self._centre)

    def _add(self, rows: Rows) -> None:
        count = len(rows.terms)
        reused = [self._free.pop() for _ in range(min(count, len(self._free)))]
        size = self.size + count - len(reused)
        if size > len(self._arrays["is_there"]):
            self._make_room(round(_ROOM_TO_GROW * size))
        slots = np.array([*reused, *range(self.size, size)], np.intp)
        self.size = size
        codes, scale = _quantised(rows.vectors - self._centre)
        for name, values in (rows.columns | {"codes": codes, "scale": scale}).items():
            self._arrays[name][slots] = values
        self._arrays["is_there"][slots] = True
        self._arrays["is_said"][slots] = rows.columns["speaker"].astype(np.bool_)
        self._post(rows, slots)

    def _post(self, rows: Rows, slots: Slots) -> None:
        columns = rows.columns
        sizes = list(map(len, rows.terms))
        # As hashes, so that a copy holds no memory's words.
        terms = np.fromiter(map(hash, chain.from_iterable(rows.terms)), np.int64, sum(sizes))
        counts = np.fromiter(chain.from_iterable(map(dict.values, rows.terms)), np.int64)
        is_turn, has_subject = ~np.isnan(columns["position"]), columns["subject"] >= 0
        is_said = self["is_said"][slots]
        speakers = [key(TermCount.SPEAKER + name) for name in columns["speaker"][is_said]]
        self.postings.add(
            np.concatenate([terms, columns["subject"][has_subject], np.array(speakers, np.int64)]),
            np.concatenate([np.repeat(slots, sizes), slots[has_subject], slots[is_said]]),
            counts,
        )
        turns = places(columns["run_id"][is_turn], columns["position"][is_turn])
        self.directory.add(
            np.concatenate([_id_keys(columns["id"].tolist()), turns]),
            np.concatenate([slots, slots[is_turn]]),
        )

    def _measure(self) -> None:
        arrays = sum(array.nbytes for array in self._arrays.values())
        self.nbytes = arrays + self.postings.nbytes + self.directory.nbytes + _OBJECTS_BYTES

    def _make_room(self, capacity: int) -> None:
        for name, array in self._arrays.items():
            larger = np.zeros((capacity, *array.shape[1:]), array.dtype)
            larger[: self.size] = array[: self.size]
            self._arrays[name] = larger


def _id_keys(ids: Collection[bytes]) -> Keys:
    return np.fromiter(map(hash, ids), np.int64, len(ids))


def _quantised(vectors: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scale = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / _LARGEST_CODE
    return np.rint(np.nan_to_num(vectors / scale[:, None])).astype(np.int8), scale

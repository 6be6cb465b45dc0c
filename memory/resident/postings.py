"""Which slots of a table have a key, and how often. It is kept as a few sorted blocks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.int64]
Slots = NDArray[np.intp]
Entries = NDArray[np.uint32]
"""A slot, and in the lowest bits a count."""

_COUNT_BITS = 8
_MOST_COUNTED = 2**_COUNT_BITS - 1
MOST_SLOTS = 2 ** (32 - _COUNT_BITS)

# A request may wait for either merge: about 1 ms for the one, and 20 for the other.
_MERGED_AT_ONCE, _LARGEST_BLOCK = 30_000, 600_000
_GROWTH = 8
_NONE = np.zeros(0, np.uint32)


class _Block(NamedTuple):
    keys: Keys
    """Each once, in order."""
    starts: NDArray[np.int32]
    entries: Entries

    @classmethod
    def of(cls, keys: Keys, entries: Entries) -> Self:
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1], True]).astype(np.int32)
        return cls(keys[starts[:-1]], starts, entries[order])

    def key_of_each(self) -> Keys:
        return np.repeat(self.keys, np.diff(self.starts))

    def ranges(self, keys: Keys) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Where each key's entries begin and end."""
        at = self.keys.searchsorted(keys)
        return self.starts[at], self.starts[at + (self.keys.take(at, mode="clip") == keys)]


class Holders(NamedTuple):
    slots: Slots
    entries: Entries

    def counts(self) -> Entries:
        return np.asarray(self.entries & _MOST_COUNTED)


def _slots_of(entries: Entries) -> Slots:
    return np.right_shift(entries, _COUNT_BITS, dtype=np.intp)


_NOBODY = Holders(_slots_of(_NONE), _NONE)


class Postings:
    def __init__(self) -> None:
        self._blocks: list[_Block] = []

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for block in self._blocks for array in block)

    def add(self, keys: Keys, slots: Slots, counts: NDArray[np.int64] | None = None) -> None:
        """`counts` are those of the first keys."""
        if not len(keys):
            return
        entries = slots << _COUNT_BITS
        if counts is not None:
            entries[: len(counts)] |= np.minimum(counts, _MOST_COUNTED)
        self._blocks.append(_Block.of(keys, entries.astype(np.uint32)))
        while self.merge(up_to=_MERGED_AT_ONCE):
            pass

    def merge(self, up_to: int = _LARGEST_BLOCK) -> bool:
        """Makes one block of two, if any two are worth it."""
        for at in reversed(range(1, len(self._blocks))):
            pair = earlier, later = self._blocks[at - 1 : at + 1]
            sizes = len(earlier.entries), len(later.entries)
            if sizes[0] < _GROWTH * sizes[1] and sum(sizes) <= up_to:
                keys = np.concatenate([block.key_of_each() for block in pair])
                entries = np.concatenate([block.entries for block in pair])
                self._blocks[at - 1 : at + 1] = [_Block.of(keys, entries)]
                return True
        return False

    def each(self, keys: Sequence[int]) -> list[Holders]:
        wanted = np.array(keys, np.int64)
        parts: list[list[Entries]] = [[] for _ in keys]
        for block in self._blocks:
            starts, ends = block.ranges(wanted)
            for part, start, end in zip(parts, starts.tolist(), ends.tolist(), strict=True):
                if start < end:
                    part.append(block.entries[start:end])
        joined = (np.concatenate(part) if part else _NONE for part in parts)
        return [Holders(_slots_of(each), each) if len(each) else _NOBODY for each in joined]

    def having_any(self, keys: Keys) -> Slots:
        """For many keys that few slots have."""
        # In order, each is found near the one before.
        found, keys = [_NONE], np.sort(keys)
        for block in self._blocks:
            starts, ends = block.ranges(keys)
            sizes = ends - starts
            firsts = (ends - sizes.cumsum()).repeat(sizes)
            found.append(block.entries[firsts + np.arange(len(firsts))])
        return _slots_of(np.concatenate(found))

    def drop(self, is_gone: NDArray[np.bool_]) -> Iterator[None]:
        """It pauses after each block. Slots may be added meanwhile, but none of these."""
        # A last False answers for any slot that is added.
        is_gone = np.append(is_gone, False)
        at = len(self._blocks)
        # From the end, since a merge meanwhile moves entries only towards the start.
        while (at := min(at, len(self._blocks)) - 1) >= 0:
            block = self._blocks[at]
            kept = ~is_gone.take(_slots_of(block.entries), mode="clip")
            if not kept.all():
                rest = block.key_of_each()[kept], block.entries[kept]
                self._blocks[at : at + 1] = [_Block.of(*rest)] if kept.any() else []
            yield

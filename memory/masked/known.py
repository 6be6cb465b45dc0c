"""Which value a placeholder stands for, in text that was made from masked text.

An edit, a successor and a bead hold only placeholders. Each is given the value whose surroundings
were most like its own, and none if two values fit equally well.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from governance.redaction.spans import PLACEHOLDER
from governance.redaction.traces import Path
from memory.masked.values import Masked, Value

_WIDEST = 6
_TOKEN = re.compile(rf"{PLACEHOLDER.pattern}|\w+")

Context = tuple[str, ...]
Fitting = set[Value | None]
"""Two are kept at most, which is enough to tell that it is not one."""


class Known:
    def __init__(self, masked: Iterable[Masked]) -> None:
        """They are read only if a placeholder is asked about."""
        self._given = masked

    def values_in(self, path: Path, text: str) -> list[Value | None]:
        # A chat's message is stored under its speaker's name.
        speaker, _, said = text.partition(": ")
        spoken = [] if "«" in speaker else [(path, said)]
        for key in [(path, text), (path[-1:], text), *spoken]:
            if (same := self._unchanged.get(key)) is not None:
                return same
        fitting = [self._best(*each) for each in _surroundings(text)]
        before = self._by_path.get(path)
        is_alike = before and PLACEHOLDER.findall(before.text) == PLACEHOLDER.findall(text)
        # In a bare list, only their order tells them apart.
        in_order = before.values if before and is_alike else [None] * len(fitting)
        return [
            next(iter(some)) if len(some) == 1 else otherwise if some else None
            for some, otherwise in zip(fitting, in_order, strict=True)
        ]

    def _best(self, shown: str, before: Context, after: Context) -> Fitting:
        matched = [
            (width, some)
            for side, words in (("before", before), ("after", after))
            for width in range(len(words) + 1)
            if (some := self._index.get((shown, side, words[:width])))
        ]
        widest = max((width for width, _ in matched), default=0)
        best = [some for width, some in matched if width == widest]
        sure = [some for some in best if len(some) == 1]
        return set().union(*(sure or (best if widest else [])))

    @cached_property
    def _masked(self) -> list[Masked]:
        return list(self._given)

    @cached_property
    def _by_path(self) -> dict[Path, Masked]:
        """Of the paths that only one source has."""
        every = defaultdict(list)
        for each in self._masked:
            every[each.path].append(each)
        return {path: some[0] for path, some in every.items() if len(some) == 1}

    @cached_property
    def _unchanged(self) -> dict[tuple[Path, str], list[Value | None] | None]:
        found: dict[tuple[Path, str], list[Value | None] | None] = {}
        for path, text, values in self._masked:
            for key in {(path, text), (path[-1:], text)}:
                found[key] = values if found.get(key, values) == values else None
        return found

    @cached_property
    def _index(self) -> dict[tuple[str, str, Context], Fitting]:
        index: dict[tuple[str, str, Context], Fitting] = defaultdict(set)
        for _, text, values in self._masked:
            for (shown, before, after), value in zip(_surroundings(text), values, strict=True):
                for side, words in (("before", before), ("after", after)):
                    for width in range(len(words) + 1):
                        if len(some := index[shown, side, words[:width]]) < 2:
                            some.add(value)
        return dict(index)


def _surroundings(text: str) -> Iterator[tuple[str, Context, Context]]:
    """Each placeholder, with the words before it and after it, the nearest first."""
    tokens = _TOKEN.findall(text)
    words = [token.casefold() for token in tokens]
    for at, token in enumerate(tokens):
        if token.startswith("«"):
            before = words[max(at - _WIDEST, 0) : at]
            yield token, tuple(reversed(before)), tuple(words[at + 1 : at + 1 + _WIDEST])

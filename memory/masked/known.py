"""Which value a placeholder stands for, in text that was made from masked text.

A wrong value would be revealed as the truth, so a placeholder gets one only where that is sure.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from fleetlore_common.redaction.spans import PLACEHOLDER
from governance.redaction.traces import Path
from memory.masked.values import Masked, Value

_TOKEN = re.compile(rf"{PLACEHOLDER.pattern}|\w+")
_SENTENCE_END = re.compile(r"[\n。]|[.!?…]\s")
_MOST_SEARCHES, _MOST_PLACES = 200, 20

Values = list[Value | None]


class _Part(NamedTuple):
    """A whole string, or one of its sentences."""

    of: Masked
    words: tuple[str, ...]
    start: int
    """The number of its first placeholder in the string."""

    @property
    def places(self) -> slice:
        return slice(self.start, self.start + sum(word.startswith("«") for word in self.words))

    @property
    def field(self) -> Hashable:
        """Items of a list may have changed places, so one is known by all that it holds."""
        return tuple(step for step in self.of.path if not isinstance(step, int)), self.of.item

    @property
    def opening(self) -> tuple[str, ...]:
        last = max(at for at, word in enumerate(self.words) if word.startswith("«"))
        return self.words[: last + 1]


class Known:
    def __init__(self, masked: Iterable[Masked], *, is_cut: bool = False) -> None:
        """`is_cut` is for text that the server draws from these, and nobody types."""
        self._given, self._is_cut, self._searches = masked, is_cut, 0

    def unchanged(self, path: Path, text: str) -> Values | None:
        same = [each.values for each in self._by_path[path] if each.text == text]
        return same[0] if len(same) == 1 else None

    def fill(self, texts: Sequence[Masked]) -> None:
        """Sets their `values`. A sentence keeps its own if it is as it was up to the last."""
        pairs: list[tuple[Callable[..., Iterator[_Part]], Callable[[_Part], Hashable]]] = [
            (_sentences, lambda part: (part.field, part.opening)),
            (_sentences, lambda part: (part.field, part.words)),
            (_wholes, lambda part: (part.field, part.of.text)),
        ]
        # The surest comes last, and overwrites the others.
        for parts_of, key in pairs:
            before, after = (_grouped(parts_of(each), key) for each in (self._masked, texts))
            for name, parts in after.items():
                had = [old.of.values[old.places] for old in before.get(name, ())]
                in_order = len(had) == len(parts) and (key is not pairs[0][1] or len(had) == 1)
                is_one = len(had) >= len(parts) and all(values == had[0] for values in had)
                for part, values in zip(parts, had, strict=False) if in_order or is_one else ():
                    part.of.values[part.places] = values
        for part in _sentences(texts) if self._is_cut else ():
            if not any(part.of.values[part.places]):
                part.of.values[part.places] = self._cut_out(part.words)

    def _cut_out(self, words: tuple[str, ...]) -> Values:
        shown = [word for word in words if word.startswith("«")]
        if all(len(self._values_of[each]) == 1 for each in shown):
            return [next(iter(self._values_of[each])) for each in shown]
        # A chat's message is stored under its speaker's name, of a word or two.
        for skipped in range(min(words.index(shown[0]), 2) + 1):
            if found := list(islice(self._runs(words[skipped:]), _MOST_PLACES)):
                is_sure = len(found) < _MOST_PLACES and all(each == found[0] for each in found)
                return found[0] if is_sure else [None for _ in shown]
        return [None for _ in shown]

    def _runs(self, words: tuple[str, ...]) -> Iterator[Values]:
        """The values wherever these words are a sentence, or else wherever they stand together."""
        wanted, count = f" {' '.join(words)} ", " ".join(words).count("«")
        if whole := self._sentence_values.get(words):
            yield from whole
            return
        self._searches += 1
        for text, values in self._texts if self._searches <= _MOST_SEARCHES else ():
            at = text.find(wanted)
            while at >= 0:
                yield values[(first := text.count("«", 0, at)) : first + count]
                at = text.find(wanted, at + 1)

    @cached_property
    def _masked(self) -> list[Masked]:
        return list(self._given)

    @cached_property
    def _by_path(self) -> defaultdict[Path, list[Masked]]:
        found = defaultdict(list)
        for each in self._masked:
            found[each.path].append(each)
        return found

    @cached_property
    def _values_of(self) -> defaultdict[str, set[Value | None]]:
        found = defaultdict(set)
        for each in self._masked:
            for shown, value in zip(PLACEHOLDER.findall(each.text), each.values, strict=True):
                found[shown.casefold()].add(value)
        return found

    @cached_property
    def _sentence_values(self) -> dict[Hashable, list[Values]]:
        said = (part for part in _sentences(self._masked) if part.of.path[-1] == "content")
        grouped = _grouped(said, lambda part: part.words)
        return {words: [p.of.values[p.places] for p in parts] for words, parts in grouped.items()}

    @cached_property
    def _texts(self) -> list[tuple[str, Values]]:
        return [(f" {' '.join(part.words)} ", part.of.values) for part in _wholes(self._masked)]


def _words(text: str) -> tuple[str, ...]:
    return tuple(token.casefold() for token in _TOKEN.findall(text))


def _wholes(texts: Iterable[Masked]) -> Iterator[_Part]:
    return (_Part(each, _words(each.text), 0) for each in texts)


def _sentences(texts: Iterable[Masked]) -> Iterator[_Part]:
    for each in texts:
        start = 0
        for sentence in filter(PLACEHOLDER.search, _SENTENCE_END.split(each.text)):
            yield (part := _Part(each, _words(sentence), start))
            start = part.places.stop


def _grouped(
    parts: Iterable[_Part], key: Callable[[_Part], Hashable]
) -> dict[Hashable, list[_Part]]:
    found = defaultdict(list)
    for part in parts:
        found[key(part)].append(part)
    return dict(found)

"""What the recognisers share: patterns, and a scan that cannot fail quietly."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar, cast

import regex

from fleetlore_common.redaction.spans import Kind, Span

# `regex` counts the CPU time of the whole process, so this leaves room for busy threads.
TIMEOUT_SECONDS = 10.0

_WORD_BREAK = re.compile(r"[_.-]|(?<=[a-z])(?=[A-Z])")

Bounds = tuple[int, int]
Match = regex.Match[str]
Pattern = regex.Pattern[str]


class Recognizer(ABC):
    kind: ClassVar[Kind]
    trigger: ClassVar[re.Pattern[str]]
    """A cheap search of the lower-cased text. Where it fails, there is nothing to locate."""
    label: ClassVar[re.Pattern[str] | None] = None
    """Matches the end of a text that announces a value, such as `phone: `."""

    @abstractmethod
    def locate(self, text: str) -> Iterable[Bounds]: ...

    def is_cue(self, name: str) -> bool:
        """Whether a field of this name may hold a value that would pass without it."""
        return bool(self.label and self.label.search(_as_label(name).lower()))

    def locate_in_field(self, name: str, value: str) -> Iterable[Bounds]:
        """Read a field as the line `name: value`, so that its name counts as a cue."""
        label = _as_label(name)
        for start, end in self.locate(label + value):
            if end > len(label):
                yield max(start - len(label), 0), end - len(label)

    def analyze_field(self, name: str, value: str) -> list[Span]:
        if not self.trigger.search(f"{name} {value}".lower()):
            return []
        found = self.locate_in_field(name, value) if name else self.locate(value)
        return [Span(start, end, self.kind) for start, end in found]


def _as_label(name: str) -> str:
    return _WORD_BREAK.sub(" ", name) + ": "


class _LazyPattern:
    """Compiled when first used. A hook has no time to compile those that its text does not need."""

    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def _compiled(self) -> Pattern:
        # ASCII, so that `\b` finds an edge where Chinese or Japanese text touches a value.
        return regex.compile(self._source, regex.VERBOSE | regex.ASCII)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(self._compiled, name))
        return found


def pattern(source: str) -> Pattern:
    return cast(Pattern, _LazyPattern(source))


def scan(compiled: Pattern, text: str, *, overlapped: bool = False) -> Iterator[Match]:
    # Most scans take microseconds: far less than winning the GIL back would.
    return compiled.finditer(text, overlapped=overlapped, concurrent=False, timeout=TIMEOUT_SECONDS)

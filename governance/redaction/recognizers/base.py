"""What the recognisers share: Presidio's interface, and a scan that cannot fail quietly."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar

import regex
from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from governance.redaction.spans import Kind

# `regex` counts the CPU time of the whole process, so this leaves room for busy threads.
TIMEOUT_SECONDS = 10.0

_WORD_BREAK = re.compile(r"[_.-]|(?<=[a-z])(?=[A-Z])")

Bounds = tuple[int, int]
Match = regex.Match[str]
Pattern = regex.Pattern[str]


class Recognizer(EntityRecognizer):
    """Not a `PatternRecognizer`, which skips a pattern that times out and reports a clean text."""

    kind: ClassVar[Kind]
    trigger: ClassVar[re.Pattern[str]]
    """A cheap search of the lower-cased text. Where it fails, there is nothing to locate."""
    label: ClassVar[re.Pattern[str] | None] = None
    """Matches the end of a text that announces a value, such as `phone: `."""

    def __init__(self) -> None:
        super().__init__(supported_entities=[self.kind])

    def load(self) -> None:
        """Patterns are compiled on import, which leaves nothing to load."""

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

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        return self.analyze_field("", text)

    def analyze_field(self, name: str, value: str) -> list[RecognizerResult]:
        if not self.trigger.search(f"{name} {value}".lower()):
            return []
        found = self.locate_in_field(name, value) if name else self.locate(value)
        return [RecognizerResult(self.kind, start, end, self.MAX_SCORE) for start, end in found]


def _as_label(name: str) -> str:
    return _WORD_BREAK.sub(" ", name) + ": "


def pattern(source: str) -> Pattern:
    # ASCII, so that `\b` finds an edge where Chinese or Japanese text touches a value.
    return regex.compile(source, regex.VERBOSE | regex.ASCII)


def scan(compiled: Pattern, text: str, *, overlapped: bool = False) -> Iterator[Match]:
    # Most scans take microseconds: far less than winning the GIL back would.
    return compiled.finditer(text, overlapped=overlapped, concurrent=False, timeout=TIMEOUT_SECONDS)

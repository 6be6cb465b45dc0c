"""What stood where each placeholder of a text stands now."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from zlib import crc32

from fleetlore_common.redaction.spans import NEVER_VAULTED, PLACEHOLDER, Span, merge

Path = tuple[str | int | None, ...]
"""A field's name, and the keys and indexes that lead to a string in it. None is the key itself."""


_LONGEST_STEP = 100


def step(key: str) -> str:
    """A path is read again for every item below it, so it must stay short."""
    return key if len(key) <= _LONGEST_STEP else f"{key[:_LONGEST_STEP]}…{crc32(key.encode())}"


@dataclass(frozen=True)
class Taken:
    kind: str
    value: str = field(repr=False)
    holds_a_credential: bool


@dataclass
class Trace:
    given: str = field(repr=False)
    pieces: list[Taken | int]
    """One for each placeholder. A number is that of a placeholder which `given` had already."""

    @classmethod
    def untouched(cls, text: str) -> "Trace":
        return cls(text, list(range(len(PLACEHOLDER.findall(text)))))

    def follow(self, text: str, spans: Sequence[Span]) -> None:
        """`text` is what masking has made of `given` so far, and the spans are masked next."""
        merged = merge(spans)
        ends = [span.end for span in merged]
        barred = {bisect_right(ends, span.start) for span in spans if span.kind in NEVER_VAULTED}
        placed: dict[int, Taken | int] = {
            span.start: Taken(span.kind, text[span.start : span.end], number in barred)
            for number, span in enumerate(merged)
        }
        for found, piece in zip(PLACEHOLDER.finditer(text), self.pieces, strict=True):
            following = bisect_right(ends, found.start())
            if following == len(merged) or merged[following].start >= found.end():
                placed[found.start()] = piece
        self.pieces = [placed[start] for start in sorted(placed)]

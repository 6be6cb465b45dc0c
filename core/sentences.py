"""Where sentences end. All that cuts text into them asks here."""

from collections.abc import Iterator
from itertools import pairwise

import regex

_ABBREVIATION = (
    r"\b(?i:e\.g|i\.e|a\.k\.a|vs|dr|mrs?|ms|prof|approx|cf)|(?<![^\s(])\p{Lu}(?=\. \p{Lu}\p{Ll})"
    r"|(?<![\p{Lu}\d]\w* )\b(?:St|Mt|Ft)|\b(?:\p{L}\.\p{L}|Inc|Ltd|Co|St|etc)(?=\. \p{Ll})"
)
_END = regex.compile(
    rf"""(?<![.!?])(?:[!?؟]|\.(?<!(?:{_ABBREVIATION})\.))[.!?]*+["”’)]*+(?=\s|$)"""
    r"""|[。！？]++[”」』)]*+|\n"""
)


def sentence_ends(text: str, start: int = 0, stop: int | None = None) -> Iterator[int]:
    """The place after each closing mark or line break, between two places of the text."""
    # A little further, since what follows a mark decides whether it closes anything.
    marks = _END.finditer(text, start, None if stop is None else stop + 3, concurrent=False)
    return (mark.end() for mark in marks if stop is None or mark.end() <= stop)


def sentences(text: str) -> list[str]:
    """With their closing marks, and without the space between them."""
    cuts = [0, *sentence_ends(text), len(text)]
    return list(filter(None, (text[a:b].strip() for a, b in pairwise(cuts))))

"""Markdown's tables and fenced code, whose lines mean little without a header or a fence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_START = re.compile(
    r"^(?P<indent>[ \t]{0,12})(?P<fence>`{3,20}+(?![^\n]*`)|~{3,20}+)[^\n]{0,100}\n"
    r"|^(?=[^\n]*\|)[^\n]{1,1000}\n(?=[^\n]*\|)(?=[^\n]*-)[-|: \t]{1,1000}+\r?\n",
    re.MULTILINE,
)
_ROWS = re.compile(r"(?:(?=[^\n]*\|)[^\n]*+\n?)*+")
_CLOSING = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[ \t\r]*+$", re.MULTILINE)


class Block(NamedTuple):
    start: int
    end: int
    head: str
    body: str
    tail: str


def blocks_in(text: str) -> Iterator[Block]:
    end = 0
    while found := _START.search(text, end):
        if fence := found["fence"]:
            closings = (c for c in _CLOSING.finditer(text, found.end()) if c[1].startswith(fence))
            closing = next(closings, None)
            stop, end = closing.span() if closing else (len(text), len(text))
            tail = f"\n{found['indent']}{fence}"
        else:
            rows = _ROWS.match(text, found.end())
            stop = end = rows.end() if rows else found.end()
            tail = ""
        yield Block(found.start(), end, found[0], text[found.end() : stop], tail)

"""An export as a file, which is read a line at a time."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from knowledge.sources.unreadable import Unreadable
from lifecycle.porting import format


class Line(NamedTuple):
    number: int
    record: dict[str, Any] | None
    """None if it is no JSON object."""


def lines_of(file: IO[bytes]) -> Iterator[Line]:
    file.seek(0)
    for number, text in enumerate(file, 1):
        if text.strip():
            try:
                record = json.loads(text)
            except (ValueError, RecursionError):
                record = None
            yield Line(number, record if isinstance(record, dict) else None)


def header_of(file: IO[bytes]) -> dict[str, Any]:
    header = next(lines_of(file), Line(0, None)).record or {}
    if (header.get("record"), header.get("format")) != ("header", format.NAME):
        raise Unreadable("Its first line is not the header of an export, in UTF-8.")
    if header.get("version") not in format.READ:
        raise Unreadable(
            f"It has version {header.get('version')} of the format, and this release reads "
            f"versions up to {format.VERSION}."
        )
    return header


def require_whole(file: IO[bytes]) -> dict[str, int]:
    """Returns how many records of each kind it has."""
    header_of(file)
    counts = Counter[str]()
    for line in lines_of(file):
        last = line.record or {}
        counts[str(last.get("record"))] += 1
    if last.get("record") == "abort":
        raise Unreadable(f"The server gave up on it. {last.get('reason')}")
    if last.get("record") != "end" or not isinstance(stated := last.get("counts"), dict):
        raise Unreadable("It was cut short: its closing line is missing.")
    for kind, count in stated.items():
        if counts[kind] != count:
            raise Unreadable(
                f"It has {counts[kind]} {kind} records, and its closing line says {count}."
            )
    return stated

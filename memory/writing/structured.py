"""A document is a memory with JSON `data`. Its content is that data as text, for search to read."""

from collections.abc import Iterator, Mapping
from typing import Any

from governance.screening import Screen

UNINDEXED = "_unindexed"
"""The key of what a document keeps for a program, and no search should find."""


def screened(screen: Screen, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The text is made after masking, since keys give away values that the text would not."""
    if fields.get("data") is None:
        return screen.fields(fields)
    masked = screen.fields({**fields, "content": None})
    return masked | {"content": text_of(masked["data"])}


def text_of(data: dict[str, Any]) -> str:
    data = {key: value for key, value in data.items() if key != UNINDEXED}
    summary = data.get("summary")
    if not isinstance(summary, str):
        return "\n".join(_lines(data)).strip() or "{}"
    rest = {key: value for key, value in data.items() if key != "summary"}
    return "\n\n".join([summary, "\n".join(_lines(rest))]).strip() or "{}"


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        # Sorted, because PostgreSQL does not keep the order of keys.
        for key, inner in sorted(value.items()):
            lines = _lines(inner)
            yield f"{key}: {next(lines, '')}"
            yield from lines
    elif isinstance(value, list):
        for inner in value:
            yield from _lines(inner)
    elif value is not None:
        yield str(value)

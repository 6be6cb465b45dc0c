"""Adds to a JSON text and takes from it, and leaves every other character as it was."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Key = str | int

_DECODER = json.JSONDecoder()
_NOT_FILLER = re.compile(r"[^\s,:]")


class _Member(NamedTuple):
    key: Key
    start: int
    value_start: int
    end: int


def _past_filler(text: str, at: int) -> int:
    found = _NOT_FILLER.search(text, at)
    return found.start() if found else len(text)


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """Those of the object or array that opens here, and where it closes."""
    members: list[_Member] = []
    at = _past_filler(text, opening + 1)
    while text[at] not in "]}":
        key, value_start = len(members), at
        if text[opening] == "{":
            key, after = _DECODER.raw_decode(text, at)
            value_start = _past_filler(text, after)
        members.append(_Member(key, at, value_start, _DECODER.raw_decode(text, value_start)[1]))
        at = _past_filler(text, members[-1].end)
    return members, at


def _opening(text: str, path: Sequence[Key]) -> int:
    at = _past_filler(text, 0)
    for key in path:
        at = {member.key: member.value_start for member in _members(text, at)[0]}[key]
    return at


def with_member(text: str, path: Sequence[Key], key: str | None, value: Any) -> str:
    """At the end of the object at `path` or, with no key, of the array."""
    opening = _opening(text, path)
    members, closing = _members(text, opening)
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r"\n([ \t]+)\S", text)
    unit = indented[1] if indented else "  "
    written = json.dumps(value, indent=unit, ensure_ascii=False)
    written = written if key is None else f"{json.dumps(key)}: {written}"
    lines = f"\n{written}".replace("\n", newline + unit * (len(path) + 1))
    if members:
        return f"{text[: members[-1].end]},{lines}{text[members[-1].end :]}"
    return f"{text[: opening + 1]}{lines}{newline}{unit * len(path)}{text[closing:]}"


def without_member(text: str, path: Sequence[Key]) -> str:
    opening = _opening(text, path[:-1])
    members, closing = _members(text, opening)
    place = {member.key: place for place, member in enumerate(members)}[path[-1]]
    if place:
        return text[: members[place - 1].end] + text[members[place].end :]
    if members[1:]:
        return text[: members[0].start] + text[members[1].start :]
    return text[: opening + 1] + text[closing:]

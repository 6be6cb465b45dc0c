"""Cursor's agent transcripts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from fleetlore_cli.transcript_readers.messages import (
    Conversation,
    Message,
    Record,
    object_at,
    text_of,
    without_blocks,
)

_TIME = re.compile(r"<timestamp>([^<]*)</timestamp>")
_QUERY = re.compile(r"<user_query>(.*)</user_query>", re.DOTALL)
_HARNESS_TAGS = r"system_\w+|user_info|attached_files|git_status|open_and_recently_viewed_files"
_THINKING = "[REDACTED]"


def recognises(records: list[Record]) -> bool:
    return any("role" in record and "message" in record for record in records)


def read(records: list[Record]) -> list[Conversation]:
    return [Conversation(list(_messages(records)))]


def _messages(records: list[Record]) -> Iterator[Message]:
    for record in records:
        text = text_of(object_at(record, "message"))
        if record.get("role") == "user":
            stamp, query = _TIME.search(text), _QUERY.search(text)
            text = (query[1] if query else _TIME.sub("", text)).strip()
            typed = text if query else without_blocks(text, _HARNESS_TAGS)
            yield Message("user", typed, _time(stamp[1]) if stamp else None, counted=text)
        elif record.get("role") == "assistant":
            lines = (line.removesuffix(_THINKING).rstrip() for line in text.split("\n"))
            text = "\n".join(lines).strip()
            yield Message("assistant", text, None, counted=text)


def _time(stamp: str) -> datetime | None:
    """From the likes of "Monday, Mar 9, 2026, 4:05 PM (UTC+5:30)"."""
    if parts := re.fullmatch(r"\w+, (.+) \(UTC(?:([+-])(\d+)(?::(\d+))?)?\)", stamp.strip()):
        local, sign, hours, minutes = parts.groups("")
        zoned = f"{local} {sign or '+'}{hours:0>2}{minutes:0>2}"
        with suppress(ValueError):
            return datetime.strptime(zoned, "%b %d, %Y, %I:%M %p %z")
    return None

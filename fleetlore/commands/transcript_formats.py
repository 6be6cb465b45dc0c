"""What people and assistants said, read from the files that agents keep."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

Record = dict[str, Any]

_SPEAKERS = ("user", "assistant")
_TEXT_PARTS = ("text", "input_text", "output_text")
_CLAUDE_BOOKKEEPING = ("summary", "file-history-snapshot")
_CLAUDE_UNSAID = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "toolUseResult")
_CLAUDE_COMMANDS = ("<command-name>", "<command-message>", "<local-command-")
_CLAUDE_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
_CURSOR_TIME = re.compile(r"<timestamp>([^<]*)</timestamp>")
_CURSOR_QUERY = re.compile(r"<user_query>(.*)</user_query>", re.DOTALL)
_CURSOR_THINKING = "[REDACTED]"


class UnusableTranscript(Exception):
    pass


@dataclass(frozen=True)
class Message:
    role: str
    text: str
    at: datetime | None
    session_id: str | None = None
    conversation: int = 0
    """Its place, in a file that holds a conversation on each line."""


@dataclass(frozen=True)
class Transcript:
    format: str
    messages: list[Message]
    unreadable_lines: list[int]


def read_transcript(data: bytes) -> Transcript:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    records, unreadable = _records(data.decode("utf-16" if is_wide else "utf-8-sig", "replace"))
    if any("role" in record and "message" in record for record in records):
        name, messages = "cursor", _from_cursor(records)
    elif any("role" in each for record in records for each in _listed_in(record)):
        name, messages = "openai", _from_openai(records)
    elif any(map(_is_claude_codes, records)):
        name, messages = "claude-code", _from_claude_code(records)
    else:
        raise UnusableTranscript(
            "It is JSON, but holds no messages in Claude Code's, Cursor's or OpenAI's format."
        )
    return Transcript(name, [message for message in messages if message.text], unreadable)


def _records(text: str) -> tuple[list[Record], list[int]]:
    if not text.strip():
        raise UnusableTranscript("It is empty.")
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"It is neither JSON nor JSON Lines ({error})."
    else:
        return _objects(whole if isinstance(whole, list) else [whole]), []

    records: list[Record] = []
    unreadable = []
    # Not splitlines(), which also breaks at characters that a JSON string may hold.
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        try:
            records += _objects([json.loads(line)] if line.strip() else [])
        except (ValueError, RecursionError):
            # Or the odd line of a broken array would pass for the whole transcript.
            if not records:
                raise UnusableTranscript(cause) from None
            # A last line with no end is still being written.
            if number < len(lines):
                unreadable.append(number)
    return records, unreadable


def _objects(values: list[Any]) -> list[Record]:
    return [value for value in values if isinstance(value, dict)]


def _text_of(message: Any) -> str:
    content = message.get("content") if isinstance(message, dict) else None
    texts = [
        part.get("text") if isinstance(part, dict) and part.get("type") in _TEXT_PARTS else part
        for part in (content if isinstance(content, list) else [content])
    ]
    return "\n".join(text for text in texts if isinstance(text, str)).strip()


def _time_of(value: Any) -> datetime | None:
    with suppress(ValueError, TypeError, OverflowError, OSError):
        if type(value) in (int, float):
            return datetime.fromtimestamp(value, UTC)
        time = datetime.fromisoformat(value)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def _is_claude_codes(record: Record) -> bool:
    kind = record.get("type")
    return kind in _CLAUDE_BOOKKEEPING or (
        kind is not None and ("sessionId" in record or (kind in _SPEAKERS and "message" in record))
    )


def _from_claude_code(records: list[Record]) -> Iterator[Message]:
    for record in records:
        if record.get("type") not in _SPEAKERS or any(map(record.get, _CLAUDE_UNSAID)):
            continue
        text = _text_of(record.get("message"))
        if record["type"] == "user":
            text = "" if text.startswith(_CLAUDE_COMMANDS) else _CLAUDE_REMINDER.sub("", text)
        session_id = str(record.get("sessionId") or "").strip() or None
        yield Message(record["type"], text.strip(), _time_of(record.get("timestamp")), session_id)


def _from_cursor(records: list[Record]) -> Iterator[Message]:
    for record in records:
        text = _text_of(record.get("message"))
        if record.get("role") == "user":
            stamp, query = _CURSOR_TIME.search(text), _CURSOR_QUERY.search(text)
            text = query[1] if query else _CURSOR_TIME.sub("", text)
            yield Message("user", text.strip(), _cursor_time(stamp[1]) if stamp else None)
        elif record.get("role") == "assistant":
            lines = (line.removesuffix(_CURSOR_THINKING).rstrip() for line in text.split("\n"))
            yield Message("assistant", "\n".join(lines).strip(), None)


def _cursor_time(stamp: str) -> datetime | None:
    """From the likes of "Monday, Mar 9, 2026, 4:05 PM (UTC+5:30)"."""
    if parts := re.fullmatch(r"\w+, (.+) \(UTC(?:([+-])(\d+)(?::(\d+))?)?\)", stamp.strip()):
        local, sign, hours, minutes = parts.groups("")
        zoned = f"{local} {sign or '+'}{hours:0>2}{minutes:0>2}"
        with suppress(ValueError):
            return datetime.strptime(zoned, "%b %d, %Y, %I:%M %p %z")
    return None


def _listed_in(record: Record) -> list[Record]:
    messages = record.get("messages")
    return _objects(messages) if isinstance(messages, list) else [record]


def _from_openai(records: list[Record]) -> Iterator[Message]:
    for place, record in enumerate(records):
        for message in _listed_in(record):
            if message.get("role") in _SPEAKERS:
                at = _time_of(message.get("timestamp") or message.get("created_at"))
                conversation = 0 if message is record else place
                yield Message(message["role"], _text_of(message), at, conversation=conversation)

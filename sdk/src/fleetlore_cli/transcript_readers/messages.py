"""What the readers give, and the shapes of JSON that they have in common."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

Record = dict[str, Any]

SPEAKERS = ("user", "assistant")
_TEXT_PARTS = ("text", "input_text", "output_text")


class UnusableTranscript(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Message:
    role: str
    text: str
    """What was said. Empty if the harness wrote all of it."""
    at: datetime | None
    session_id: str | None = None
    conversation: int = 0
    """Its place, in a file that holds a conversation on each line."""
    counted: str = ""
    """The text by which its events are counted: see `transcript_events`. It must stay what
    release 0.1.0 read from the record, or files that it imported would resume at a wrong place."""
    repeats: tuple["Message", ...] = ()
    """The queued prompts that this message delivers."""


@dataclass(frozen=True)
class Conversation:
    messages: list[Message]
    name: str | None = None
    """Unique anywhere. Without it, a conversation is known by its file."""
    started: datetime | None = None


def objects(values: Any) -> list[Record]:
    return [each for each in values if isinstance(each, dict)] if isinstance(values, list) else []


def object_at(record: Record, key: str) -> Record:
    return value if isinstance(value := record.get(key), dict) else {}


def texts_of(content: Any, kinds: tuple[str | None, ...] = _TEXT_PARTS) -> list[str]:
    texts = [
        part.get("text") if isinstance(part, dict) and part.get("type") in kinds else part
        for part in (content if isinstance(content, list) else [content])
    ]
    return [text for text in texts if isinstance(text, str)]


def text_of(message: Record) -> str:
    return "\n".join(texts_of(message.get("content"))).strip()


def time_of(value: Any) -> datetime | None:
    with suppress(ValueError, TypeError, OverflowError, OSError):
        if type(value) in (int, float):
            return datetime.fromtimestamp(value, UTC)
        time = datetime.fromisoformat(value)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def without_blocks(text: str, tags: str) -> str:
    """Takes the harness's elements off both ends. One amid a prompt is the person's quotation."""
    opening = re.compile(rf"<({tags})(?:\s[^<>]*)?>")
    text = text.strip()
    while (tag := opening.match(text)) and (closing := f"</{tag[1]}>") in text:
        text = text.partition(closing)[2].lstrip()
    while tag := re.search(rf"</({tags})>\Z", text):
        start = text.rfind(f"\n<{tag[1]}")
        if start < 0 or tag[0] in text[start : tag.start()]:
            break
        text = text[:start].rstrip()
    return text


def holds_prompt(text: str, prompt: str) -> bool:
    """Prompts that were queued together are delivered as the lines of one message."""
    return f"\n{prompt}\n" in f"\n{text}\n"


def without_prompts(text: str, prompts: list[Message]) -> str:
    for prompt in prompts:
        text = f"\n{text}\n".replace(f"\n{prompt.text}\n", "\n", 1).strip()
    return text

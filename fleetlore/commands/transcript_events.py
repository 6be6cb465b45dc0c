"""A transcript's messages as the server takes them: numbered events, in windows."""

import hashlib
import json
import re
import socket
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fleetlore.commands.transcript_formats import Message

Event = dict[str, Any]

EVENT_LENGTH = 8000
WINDOW_EVENTS = 500
# A quarter of what the server takes, so that it is done with a window before the request times out.
WINDOW_BYTES = 1024 * 1024

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def node_id_of(path: Path, first: Message) -> str:
    """The same while a file grows, and another when a new conversation is written over it."""
    # A name that is a session's UUID is unique anywhere, so such a file may move.
    place = [path.stem] if _UUID.fullmatch(path.stem) else [socket.gethostname(), path.resolve()]
    identity = json.dumps([*place, first.text, first.at, first.session_id], default=str)
    return f"import:{hashlib.sha256(identity.encode()).hexdigest()}"


def events_of(path: Path, messages: list[Message]) -> list[Event]:
    """An event's `seq` is its index."""
    suffix = "" if _UUID.fullmatch(path.stem) else f"-{node_id_of(path, messages[0])[-8:]}"
    modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    at = next((message.at for message in messages if message.at), modified)
    events: list[Event] = []
    for message in messages:
        at = message.at or at
        place = f"-{message.conversation + 1}" if message.conversation else ""
        session_id = message.session_id or f"{path.stem[:150]}{suffix}{place}"
        for piece in _pieces(message.text):
            events.append(
                {
                    "seq": len(events),
                    "ts": at.isoformat(),
                    "role": message.role,
                    "kind": "prompt" if message.role == "user" else "reply",
                    "content": _UNSTORABLE.sub("\ufffd", piece),
                    "session_id": _UNSTORABLE.sub("\ufffd", session_id[:200]),
                }
            )
    return events


def _pieces(text: str) -> Iterator[str]:
    """Cut at the widest gap near the limit, since redaction would miss half of a secret."""
    start = 0
    while (limit := start + EVENT_LENGTH) < len(text):
        gaps = (
            found + len(gap)
            for gap in ("\n\n", "\n", ". ", " ")
            if (found := text.rfind(gap, start + EVENT_LENGTH // 2, limit)) >= 0
        )
        end = next(gaps, limit)
        yield text[start:end]
        start = end
    yield text[start:]


def windows_of(events: list[Event]) -> Iterator[list[Event]]:
    window: list[Event] = []
    size = 0
    for event in events:
        cost = len(json.dumps(event))
        if len(window) == WINDOW_EVENTS or size + cost > WINDOW_BYTES:
            yield window
            window, size = [], 0
        window.append(event)
        size += cost
    if window:
        yield window

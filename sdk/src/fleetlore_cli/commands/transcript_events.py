"""A conversation's messages as the server takes them: numbered events, in windows.

The server stores an event once by its node and number, so a message must keep its numbers as its
file grows, and from one release to the next. A conversation has a node for each of two rules:

- Counted messages are numbered from 0, by the length of their `counted` text. What the harness
  wrote keeps its numbers, and is not sent.
- All others are numbered by their time in milliseconds, which holds when earlier ones vanish.
"""

import hashlib
import json
import re
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fleetlore_cli.transcript_readers.messages import (
    Conversation,
    Message,
    UnusableTranscript,
    without_prompts,
)

Event = dict[str, Any]

EVENT_LENGTH = 8000
WINDOW_EVENTS = 500
# A quarter of what the server takes, so that it is done with a window before the request times out.
WINDOW_BYTES = 1024 * 1024

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


@dataclass(frozen=True)
class _Place:
    numbers: range
    at: datetime


def unsent_events(
    path: Path, conversation: Conversation, watermark_of: Callable[[str], int]
) -> dict[str, list[Event]]:
    """By node, in the order in which they must be sent."""
    messages = [each for each in conversation.messages if each.text or each.counted]
    counted = [each for each in messages if each.counted]
    timed = [each for each in messages if not each.counted]
    modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    places = _places(messages, conversation.started or modified)

    # A queued prompt is sent as the counted message that delivers it, unless an earlier run found
    # it still waiting. Counted messages go first, so a prompt that is behind the watermark while
    # its delivery is not has been sent.
    delivered = {prompt for each in counted for prompt in each.repeats}
    nodes = {_node_id(path, conversation, each[0]): each for each in (counted, timed) if each}
    marks = {node_id: watermark_of(node_id) for node_id in nodes}
    mark_of = {message: marks[node_id] for node_id in nodes for message in nodes[node_id]}
    if counted and (sent := mark_of[counted[0]] + 1) > (count := places[counted[-1]].numbers.stop):
        raise UnusableTranscript(
            f"It has shrunk to {count} events since {sent} were imported. "
            "To import it from the start, give it another name."
        )

    unsent: dict[str, list[Event]] = {node_id: [] for node_id in nodes}
    for node_id, members in nodes.items():
        for message in (each for each in members if each not in delivered):
            known = [each for each in message.repeats if places[each].numbers[-1] <= mark_of[each]]
            text, place = without_prompts(message.text, known), places[message]
            unsent[node_id] += [
                {
                    "seq": number,
                    "ts": place.at.isoformat(),
                    "role": message.role,
                    "kind": "prompt" if message.role == "user" else "reply",
                    "content": _UNSTORABLE.sub("\ufffd", piece),
                    "session_id": _session_id(path, node_id, message),
                }
                for number, piece in _numbered(text, place.numbers)
                if number > marks[node_id]
            ]
    return unsent


def _node_id(path: Path, conversation: Conversation, first: Message) -> str:
    """The same while a file grows, and another when a new conversation is written over it."""
    # A name that is a session's UUID is unique anywhere, so such a file may move.
    place = [path.stem] if _UUID.fullmatch(path.stem) else [socket.gethostname(), path.resolve()]
    start = [first.counted] if first.counted else ["timed", first.text]
    identity = conversation.name or json.dumps(
        [*place, *start, first.at, first.session_id], default=str
    )
    return f"import:{hashlib.sha256(identity.encode(errors='replace')).hexdigest()}"


def _session_id(path: Path, node_id: str, message: Message) -> str:
    suffix = "" if _UUID.fullmatch(path.stem) else f"-{node_id[-8:]}"
    place = f"-{message.conversation + 1}" if message.conversation else ""
    session_id = message.session_id or f"{path.stem[:150]}{suffix}{place}"
    return _UNSTORABLE.sub("\ufffd", session_id[:200])


def _places(messages: list[Message], undated: datetime) -> dict[Message, _Place]:
    places = {}
    at = next((message.at for message in messages if message.at), undated)
    next_counted = next_timed = 0
    for message in messages:
        at = message.at or at
        size = sum(1 for _ in _pieces(message.counted or message.text))
        if message.counted:
            numbers = range(next_counted, next_counted := next_counted + size)
        else:
            # Not by `at`, which may be the file's time, and that changes.
            first = max(next_timed, int(message.at.timestamp() * 1000) if message.at else 0)
            numbers = range(first, next_timed := first + size)
        places[message] = _Place(numbers, at)
    return places


def _numbered(text: str, numbers: range) -> Iterator[tuple[int, str]]:
    """With the last of the numbers, so that an import which stopped among them loses nothing."""
    pieces = list(_pieces(text)) if text else []
    if len(pieces) > len(numbers):
        # A shorter text can take more pieces, if its gaps fall less well.
        pieces = [text[at : at + EVENT_LENGTH] for at in range(0, len(text), EVENT_LENGTH)]
    return zip(numbers[len(numbers) - len(pieces) :], pieces, strict=True)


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

"""Gemini CLI's sessions: one JSON object, or lines that add, restate and take back messages."""

import re
from collections.abc import Iterator
from typing import Any

from fleetlore_cli.transcript_readers.messages import (
    Conversation,
    Message,
    Record,
    object_at,
    objects,
    texts_of,
    time_of,
    without_blocks,
)

_HARNESS_TAGS = r"session_context|hook_context|state_snapshot|scratchpad|background_output"
_NOTICE = re.compile(
    r"System: (Please continue|Potential loop detected)|\[System: |Background execution update:"
    r"|Here is (the user's editor context|a summary of changes in the user's editor context)"
    r"|This is the Gemini CLI\. We are setting up the context"
)
_ACKNOWLEDGEMENTS = (
    "Got it. Thanks for the context!",
    "Got it. Thanks for the additional context!",
)
_REFERENCED_FILES = re.compile(r"--- Content from referenced (files|context) ---.*", re.DOTALL)
_SHELL_COMMAND = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```", re.DOTALL)
_HINT = re.compile(r"User (?:steering update|hints):\n<user_input>(.*)</user_input>", re.DOTALL)


def recognises(records: list[Record]) -> bool:
    return bool(_header(records))


def read(records: list[Record]) -> list[Conversation]:
    header = _header(records)
    session_id, started = str(header["sessionId"]), header.get("startTime")
    messages = list(_messages(records, session_id))
    if header.get("kind") == "subagent":
        messages = [each for each in messages if each.role == "assistant"]
    # Several files can share a session's id.
    return [Conversation(messages, f"gemini-cli/{session_id}/{started}", time_of(started))]


def _header(records: list[Record]) -> Record:
    headers = (r for r in records if r.get("sessionId") and r.keys() & {"projectHash", "startTime"})
    return next(headers, {})


def _messages(records: list[Record], session_id: str) -> Iterator[Message]:
    ids: set[str] = set()
    said: set[tuple[str, str]] = set()
    # After a summary, the turns that it does not cover are written again, under new ids.
    follows_summary = False
    for entry, is_restated in _entries(records):
        if entry.get("type") not in ("user", "gemini") or str(entry.get("id")) in ids:
            continue
        role = "user" if entry["type"] == "user" else "assistant"
        sent = _typed(entry.get("content")) if role == "user" else _reply(entry.get("content"))
        # What was displayed is the prompt before its command or its `@file` was expanded.
        text = sent and (_typed(entry.get("displayContent")) or sent)
        if not text:
            follows_summary |= "<state_snapshot>" in "".join(_texts(entry.get("content")))
            continue
        if entry.get("id"):
            ids.add(str(entry["id"]))
        if (is_restated or follows_summary) and (role, sent) in said:
            continue
        follows_summary = False
        said.add((role, sent))
        yield Message(role, text, time_of(entry.get("timestamp")), session_id)


def _entries(records: list[Record]) -> Iterator[tuple[Record, bool]]:
    for record in records:
        if "$set" in record:
            yield from ((each, True) for each in objects(object_at(record, "$set").get("messages")))
        else:
            yield from ((each, False) for each in objects(record.get("messages", [record])))


def _texts(content: Any) -> list[str]:
    parts = content if isinstance(content, list) else [content]
    spoken = [part for part in parts if not (isinstance(part, dict) and part.get("thought"))]
    return texts_of(spoken, (None, "text"))


def _reply(content: Any) -> str:
    text = "".join(_texts(content)).strip()
    return "" if text in _ACKNOWLEDGEMENTS else text


def _typed(content: Any) -> str:
    texts = [text.strip() for text in _texts(content)]
    if hints := [hint[1].strip() for hint in map(_HINT.match, texts) if hint]:
        return "\n".join(hints)
    if any("functionResponse" in part for part in objects(content)):
        return ""
    text = "\n".join(text for text in texts if not _NOTICE.match(text))
    if command := _SHELL_COMMAND.match(text):
        return f"!{command[1]}"
    text = without_blocks(_REFERENCED_FILES.sub("", text), _HARNESS_TAGS)
    return "" if text.startswith("[Function Response: ") else text

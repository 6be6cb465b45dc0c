"""Codex's rollouts. A message is there as the model's input or output, as an event, or as both."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fleetlore_cli.transcript_readers import openai
from fleetlore_cli.transcript_readers.messages import (
    SPEAKERS,
    Conversation,
    Message,
    Record,
    object_at,
    texts_of,
    time_of,
    without_blocks,
)

_LINES = ("session_meta", "response_item", "event_msg")
_ROLE_OF_EVENT = {
    "user_message": "user",
    "agent_message": "assistant",
    "UserMessage": "user",
    "AgentMessage": "assistant",
}
_HARNESS_TAGS = (
    r"\w+_(?:context|instructions|notification)|turn_aborted|user_action|hook_prompt|skill"
    r"|recommended_plugins|oai-mem-citation"
)
_NOTICE = re.compile(
    r"# AGENTS\.md instructions\b.*<INSTRUCTIONS>|</?image( name=[^>]*)?>\Z"
    r"|Warning: (apply_patch was requested|The maximum number of unified|Your account was flagged)"
    r"|Another language model started to solve this problem",
    re.DOTALL,
)
_EDITOR_CONTEXT = re.compile(
    r"\A# (Context from my IDE setup|Files mentioned by the user|In app browser):"
    r".*?^## My request( for Codex)?:",
    re.DOTALL | re.MULTILINE,
)
_SHELL_COMMAND = re.compile(r"<user_shell_command>\s*<command>(.*?)</command>", re.DOTALL)
_ONE_ELEMENT = re.compile(r"<(\w+_\w+)[\s>].*</\1>", re.DOTALL)


def recognises(records: list[Record]) -> bool:
    return any(map(_has_payload, records)) or _is_early(records)


def read(records: list[Record]) -> list[Conversation]:
    if _is_early(records):
        listed = openai.read(records)[0].messages
        said = [replace(each, text=_said(each.role, [each.text])) for each in listed]
        return [Conversation(said, started=time_of(records[0].get("timestamp")))]
    # A fork's own header comes first, and then its parent's.
    headers = (object_at(each, "payload") for each in records if each.get("type") == "session_meta")
    header = next(headers, {})
    session_id = str(header.get("id") or "").strip() or None
    messages = [replace(each, session_id=session_id) for each in _once_each(records)]
    if "subagent" in object_at(header, "source"):
        messages = [each for each in messages if each.role == "assistant"]
    name = session_id and f"codex/{session_id}/{header.get('timestamp')}"
    return [Conversation(messages, name, time_of(header.get("timestamp")))]


def _has_payload(record: Record) -> bool:
    return record.get("type") in _LINES and "payload" in record


def _is_early(records: list[Record]) -> bool:
    """Codex's first rollouts were a header and a plain list of messages."""
    return not any(map(_has_payload, records)) and any(
        record.get("record_type") == "state"
        or ({"id", "timestamp", "instructions"} <= record.keys() and "messages" not in record)
        for record in records
    )


def _once_each(records: list[Record]) -> Iterator[Message]:
    unpaired: list[tuple[bool, str]] = []
    speaker = None
    for record in _outside_reviews(records):
        is_event = record.get("type") == "event_msg"
        role, parts = _role_and_parts(record)
        if role not in SPEAKERS:
            continue
        if role == "user" and not is_event:
            # Codex keeps adding kinds of context. If the person typed this, an event will say so.
            parts = [p for p in parts if _SHELL_COMMAND.match(p) or not _ONE_ELEMENT.fullmatch(p)]
        if not (text := _said(role, parts)):
            continue
        if role != speaker:
            speaker, unpaired = role, []
        letters = "".join(text.split())
        if (not is_event, letters) in unpaired:
            unpaired.remove((not is_event, letters))
        else:
            unpaired.append((is_event, letters))
            yield Message(role, text, time_of(record.get("timestamp")))


def _outside_reviews(records: list[Record]) -> Iterator[Record]:
    """`/review` runs a subagent, and copies the prompt that Codex wrote for it into this file."""
    is_reviewing = False
    for record in records:
        payload = object_at(record, "payload")
        if payload.get("type") == "entered_review_mode":
            is_reviewing = True
            if typed := object_at(payload, "target").get("instructions"):
                yield record | {"payload": {"type": "user_message", "message": f"/review {typed}"}}
        # A review that was killed has no end of its own.
        elif payload.get("type") == "exited_review_mode" or record.get("type") == "response_item":
            is_reviewing = False
        if not is_reviewing:
            yield record


def _role_and_parts(record: Record) -> tuple[Any, list[str]]:
    payload = object_at(record, "payload")
    if record.get("type") == "event_msg" and payload.get("kind") in (None, "plain"):
        event = object_at(payload, "item") if payload.get("type") == "item_completed" else payload
        role = _ROLE_OF_EVENT.get(str(event.get("type")))
        parts = texts_of(event.get("message") or event.get("content"), ("text", "Text"))
    elif record.get("type") == "response_item":
        role, parts = payload.get("role"), texts_of(payload.get("content"))
    else:
        role, parts = None, []
    return role, [part.strip() for part in parts]


def _said(role: str, parts: list[str]) -> str:
    if role == "assistant":
        return without_blocks("\n".join(parts), "oai-mem-citation")
    return "\n".join(filter(None, map(_typed, parts)))


def _typed(text: str) -> str:
    if command := _SHELL_COMMAND.match(text):
        return f"!{command[1].strip()}"
    text = without_blocks(text, _HARNESS_TAGS)
    return "" if _NOTICE.match(text) else _EDITOR_CONTEXT.sub("", text).strip()

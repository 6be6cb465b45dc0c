"""ChatGPT's export. A conversation is a tree, which forks where a message was edited or redone."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from fleetlore_cli.transcript_readers.messages import (
    SPEAKERS,
    Conversation,
    Message,
    Record,
    object_at,
    time_of,
)

_NO_TIME = datetime.min.replace(tzinfo=UTC)
# Characters of the private use area enclose what the page shows as a widget or a citation.
_ENTITY = re.compile('\ue200(?:entity|product_entity)\ue202\\["[^"]*", ?"([^"]*)"[^\ue201]*\ue201')
_MARKUP = re.compile(" ?\ue200[^\ue201]*\ue201|[\ue203-\ue206]|【[\\d:]+†[^】]*】")


def recognises(records: list[Record]) -> bool:
    return any("message" in node for record in records for node in _nodes(record).values())


def read(records: list[Record]) -> list[Conversation]:
    return [_conversation(record) for record in records if _nodes(record)]


def _nodes(record: Record) -> dict[str, Record]:
    mapping = object_at(record, "mapping")
    return {key: object_at(mapping, key) for key in mapping}


def _conversation(record: Record) -> Conversation:
    nodes, started = _nodes(record), time_of(record.get("create_time"))
    own_id = record.get("conversation_id") or record.get("id")
    session_id = str(own_id or f"{next(iter(nodes))}-{record.get('create_time')}")
    # By time, so that a branch which is added later comes after all that was imported.
    messages = sorted(_messages(nodes, session_id, started), key=lambda each: each.at or _NO_TIME)
    return Conversation(messages, f"chatgpt/{session_id}", started)


def _messages(
    nodes: dict[str, Record], session_id: str, started: datetime | None
) -> Iterator[Message]:
    """Of every branch. A message is never dated before its parent, though clocks differ."""
    children: dict[str | None, list[str]] = {}
    for key, node in nodes.items():
        parent = str(node.get("parent"))
        children.setdefault(parent if parent in nodes else None, []).append(key)
    roots = reversed(children.get(None, []))
    ahead: list[tuple[str, datetime | None]] = [(key, None) for key in roots]
    while ahead:
        key, at = ahead.pop()
        message = object_at(nodes[key], "message")
        if text := _shown(message):
            at = max(filter(None, [at, time_of(message.get("create_time"))]), default=started)
            yield Message(message["author"]["role"], text, at, session_id)
        ahead += [(child, at) for child in reversed(children.get(key, []))]


def _shown(message: Record) -> str:
    role, content = object_at(message, "author").get("role"), object_at(message, "content")
    if (
        role not in SPEAKERS
        or message.get("recipient") not in (None, "all")
        or message.get("channel") == "analysis"
        or object_at(message, "metadata").get("is_visually_hidden_from_conversation")
        or not isinstance(parts := content.get("parts"), list)
    ):
        return ""
    # A part that is an object has a text if it was spoken, and none if it is an image.
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    text = "\n".join(text for text in texts if isinstance(text, str))
    return (text if role == "user" else _MARKUP.sub("", _ENTITY.sub(r"\1", text))).strip()

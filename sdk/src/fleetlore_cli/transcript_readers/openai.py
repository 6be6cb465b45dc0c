"""Lists of messages with a `role` and a `content`."""

from collections.abc import Iterator

from fleetlore_cli.transcript_readers.messages import (
    SPEAKERS,
    Conversation,
    Message,
    Record,
    objects,
    text_of,
    time_of,
)


def recognises(records: list[Record]) -> bool:
    return any("role" in each for record in records for each in _listed_in(record))


def read(records: list[Record]) -> list[Conversation]:
    return [Conversation(list(_messages(records)))]


def _listed_in(record: Record) -> list[Record]:
    messages = record.get("messages")
    return objects(messages) if isinstance(messages, list) else [record]


def _messages(records: list[Record]) -> Iterator[Message]:
    for place, record in enumerate(records):
        for message in _listed_in(record):
            if message.get("role") in SPEAKERS:
                text = text_of(message)
                at = time_of(message.get("timestamp") or message.get("created_at"))
                conversation = 0 if message is record else place
                yield Message(message["role"], text, at, conversation=conversation, counted=text)

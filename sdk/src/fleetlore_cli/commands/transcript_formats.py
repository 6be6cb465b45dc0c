"""From a file's bytes to its conversations, by the reader that recognises them."""

import json
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from fleetlore_cli.transcript_readers import (
    chatgpt,
    claude_code,
    codex,
    cursor,
    gemini_cli,
    openai,
)
from fleetlore_cli.transcript_readers.messages import (
    Conversation,
    Record,
    UnusableTranscript,
    objects,
)

# In this order, since the files of an earlier one can pass for a later one's.
_READERS = {
    "cursor": cursor,
    "codex": codex,
    "openai": openai,
    "claude-code": claude_code,
    "gemini-cli": gemini_cli,
    "chatgpt": chatgpt,
}
_EXPORTED = re.compile(r"(.*/)?conversations(-\d+)?\.json")


@dataclass(frozen=True)
class Transcript:
    format: str
    conversations: list[Conversation]
    unreadable_lines: list[int]


def read_transcript(path: Path) -> Transcript:
    with path.open("rb") as file:
        is_zip = file.peek(2).startswith(b"PK")
        records, unreadable = (_exported(file), []) if is_zip else _records(file.read())
    for name, reader in _READERS.items():
        if reader.recognises(records):
            return Transcript(name, reader.read(records), unreadable)
    raise UnusableTranscript(
        "It is JSON, but holds no messages in a format of Claude Code, Codex, Cursor, "
        "Gemini CLI, ChatGPT's export or OpenAI's API."
    )


def _exported(file: BinaryIO) -> list[Record]:
    """The conversations in ChatGPT's zip. A large export has them in several numbered files."""
    records: list[Record] = []
    try:
        with zipfile.ZipFile(file) as archive:
            names = sorted(filter(_EXPORTED.fullmatch, archive.namelist()))
            for name in names:
                try:
                    records += _records(archive.read(name))[0]
                except UnusableTranscript as error:
                    raise UnusableTranscript(f"{name}: {error}") from None
    # RuntimeError is zipfile's word for a password, or for a compression that it lacks.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UnusableTranscript(f"It is a zip that cannot be read ({error}).") from None
    if not names:
        raise UnusableTranscript("It is a zip with no conversations.json in it.")
    return records


def _records(data: bytes) -> tuple[list[Record], list[int]]:
    # A file that is still being written may end inside a character.
    text = data.decode(json.detect_encoding(data), "replace")
    if not text.strip():
        raise UnusableTranscript("It is empty.")
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"It is neither JSON nor JSON Lines ({error})."
    else:
        return objects(whole if isinstance(whole, list) else [whole]), []

    records: list[Record] = []
    unreadable = []
    # Not splitlines(), which also breaks at characters that a JSON string may hold.
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        try:
            records += objects([json.loads(line)] if line.strip() else [])
        except (ValueError, RecursionError):
            # Or the odd line of a broken array would pass for the whole transcript.
            if not records:
                raise UnusableTranscript(cause) from None
            # A last line with no end is still being written.
            if number < len(lines):
                unreadable.append(number)
    return records, unreadable

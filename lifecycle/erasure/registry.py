"""Every erasure, kept outside the database, so that no restore of that can undo one.

A tenant has one file, with a signed line for each erasure. Each signature covers the one before.
"""

import fcntl
import json
import os
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils.crypto import constant_time_compare, salted_hmac
from pydantic import BaseModel

from core.errors import Unavailable
from core.files import sync_folder
from core.ids import new_id
from lifecycle.erasure.selector import SealedSelector
from memory.erased.phrases import Phrase


class Entry(BaseModel):
    """Ids and keyed digests, and no content."""

    id: UUID
    requested_at: datetime
    selected_by: list[str]
    phrase_words: int | None
    memories: list[UUID]
    derived: set[UUID]
    sources: list[UUID]
    rows: dict[str, list[UUID]]
    entity_id: UUID | None
    queries: list[int]
    tombstones: list[str]
    selector: SealedSelector | None = None

    def whole_user(self) -> UUID | None:
        """The end user that it names, if it names nothing else."""
        if self.selector is None or self.selected_by != ["user_id"]:
            return None
        return UUID(str(self.selector.plain["user_id"]))

    def sealed_selector(self) -> SealedSelector | None:
        """0.1.0 kept none, but a lone phrase's key is among its tombstones."""
        if self.selector or not self.phrase_words:
            return self.selector
        phrase = Phrase(keys=set(self.tombstones), lengths={self.phrase_words})
        return SealedSelector(phrase=phrase)


class Damaged(Unavailable):
    code = "ERASURE_REGISTRY_DAMAGED"


def identity() -> str | None:
    file = _path("identity")
    return file.read_text().strip() if file.exists() else None


def ensure() -> None:
    if identity() is None:
        _write(_path("identity"), f"{new_id()}\n".encode())


def entries(schema: str) -> list[Entry]:
    lines = _log(schema)
    if (sound := _count_sound(schema, lines)) < len(lines):
        message = f"Line {sound + 1} of {schema}.log in the erasure registry has been changed"
        raise Damaged(f"{message}, or was signed with another secret key.")
    return [Entry.model_validate_json(line.partition(b" ")[2]) for line in lines]


def signatures(schema: str) -> list[str]:
    """A copy of the registry that lacks one of them is older than this one."""
    return [line.partition(b" ")[0].decode(errors="replace") for line in _log(schema)]


def set_damage_aside(schema: str) -> None:
    """The lines before the first damaged one stay in force, and the file is kept as it was."""
    lines = _log(schema)
    if (sound := _count_sound(schema, lines)) < len(lines):
        file = _path(f"{schema}.log")
        _write(_path(f"{schema}.damaged-{new_id().hex}"), file.read_bytes())
        os.truncate(file, sum(len(line) + 1 for line in lines[:sound]))


def length(schema: str) -> int:
    """In bytes. It grows with each erasure, before that commits."""
    file = _path(f"{schema}.log")
    return file.stat().st_size if file.exists() else 0


def append(schema: str, entry: Entry) -> None:
    """It is on disk when this returns."""
    ensure()
    with open(_path(f"{schema}.log"), "a+b", opener=_private) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        lines = _lines(file.read())
        file.truncate(sum(len(line) + 1 for line in lines))
        previous = lines[-1].partition(b" ")[0].decode() if lines else schema
        record = entry.model_dump_json().encode()
        file.write(b"%s %s\n" % (_signature(previous, record).encode(), record))
        file.flush()
        os.fsync(file.fileno())
    sync_folder(Path(settings.ERASURES_DIR))


def mark_dropped(schema: str, record: dict[str, Any]) -> None:
    ensure()
    if not is_dropped(schema):
        _write(_path(f"{schema}.dropped"), f"{json.dumps(record)}\n".encode())


def is_dropped(schema: str) -> bool:
    return _path(f"{schema}.dropped").exists()


def _log(schema: str) -> list[bytes]:
    file = _path(f"{schema}.log")
    return _lines(file.read_bytes() if file.exists() else b"")


def _count_sound(schema: str, lines: list[bytes]) -> int:
    previous = schema
    for number, line in enumerate(lines):
        signature, _, record = line.partition(b" ")
        previous = _signature(previous, record)
        if not constant_time_compare(signature, previous):
            return number
    return len(lines)


def _lines(data: bytes) -> list[bytes]:
    """A line with no end was cut short by a crash, before its erasure was acknowledged."""
    return data.split(b"\n")[:-1]


def _signature(previous: str, record: bytes) -> str:
    signed = previous.encode() + b" " + record
    return salted_hmac("erasure registry", signed, algorithm="sha256").hexdigest()


def _path(name: str) -> Path:
    return Path(settings.ERASURES_DIR) / name


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _write(path: Path, data: bytes) -> None:
    with open(path, "wb", opener=_private) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    sync_folder(Path(settings.ERASURES_DIR))

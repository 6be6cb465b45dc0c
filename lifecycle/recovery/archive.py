"""The backup file: a ZIP of rows, and a signed manifest with the checksum of each member."""

import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import UUID
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.utils.crypto import constant_time_compare, salted_hmac
from pydantic import BaseModel

from core.errors import BadRequest, Conflict
from core.files import sync_folder
from lifecycle.recovery import progress

FORMAT = 1

_MANIFEST, _SIGNATURE = "manifest.json", "manifest.signature"
_BLOCK_BYTES = 1 << 20
# All that `zipfile` raises, depending on which byte is wrong.
_UNREADABLE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, OSError, RuntimeError)


class Member(BaseModel):
    size: int
    sha256: str


class SavedTenant(BaseModel):
    tenant_id: str
    schema_name: str
    migrations: list[str]
    tables: dict[str, list[str]]
    """Each with its columns, in the order of its member's."""
    erasures: list[UUID]
    registry_head: str | None
    """The signature of its last line in the erasure registry."""

    def member(self, table: str) -> str:
        return f"tenants/{self.tenant_id}/{table}.tsv"

    def shared_member(self, table: str) -> str:
        return f"tenants/{self.tenant_id}/shared/{table}.jsonl"


class Manifest(BaseModel):
    format: int = FORMAT
    id: UUID
    created_at: datetime
    version: str
    is_whole_server: bool
    secret_key: str
    """A fingerprint. The key itself is in no backup."""
    registry: str | None
    migrations: list[str]
    """The public schema's."""
    tenants: list[SavedTenant]
    members: dict[str, Member]


class Damaged(BadRequest):
    code = "BACKUP_DAMAGED"

    def __init__(self, path: Path, fault: object) -> None:
        super().__init__(f"{path} is damaged, or is no backup: {fault}.")


def key_fingerprint() -> str:
    return salted_hmac("secret key fingerprint", "", algorithm="sha256").hexdigest()[:16]


def _signature(manifest: bytes) -> str:
    return salted_hmac("backup manifest", manifest, algorithm="sha256").hexdigest()


class Writer:
    def __init__(self, file: ZipFile) -> None:
        self._file = file
        self.members: dict[str, Member] = {}

    def add(self, name: str, blocks: Iterable[bytes]) -> None:
        digest, size = hashlib.sha256(), 0
        with self._file.open(name, "w", force_zip64=True) as member:
            for block in blocks:
                member.write(block)
                digest.update(block)
                size += len(block)
        self.members[name] = Member(size=size, sha256=digest.hexdigest())

    def finish(self, manifest: Manifest) -> None:
        text = manifest.model_dump_json(indent=1).encode()
        self._file.writestr(_MANIFEST, text)
        self._file.writestr(_SIGNATURE, _signature(text))


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    """The file has its name only once it is whole, and on disk."""
    if path.exists():
        raise Conflict(f"{path} exists. A backup replaces no file.")
    handle, draft = tempfile.mkstemp(prefix=f"{path.name}.", suffix=".partial", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as raw:
            with ZipFile(raw, "w", ZIP_DEFLATED, compresslevel=1) as file:
                yield Writer(file)
            raw.flush()
            os.fsync(handle)
        Path(draft).rename(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(path.parent)


class Backup:
    def __init__(self, path: Path, file: ZipFile) -> None:
        self._file = file
        text = file.read(_MANIFEST)
        fields = json.loads(text)
        if not isinstance(fields, dict) or not isinstance(fields.get("format"), int):
            raise Damaged(path, "its manifest names no format")
        if fields["format"] > FORMAT:
            raise BadRequest(
                f"{path} has backup format {fields['format']}, and this version reads up to "
                f"{FORMAT}. Restore it with Fleetlore {fields.get('version')} or later."
            )
        self.manifest = Manifest.model_validate(fields)
        self.has_our_key = self.manifest.secret_key == key_fingerprint()
        if self.has_our_key and not constant_time_compare(file.read(_SIGNATURE), _signature(text)):
            raise Damaged(path, "its manifest has been changed")

        members = self.manifest.members
        with progress.bar("Checking", sum(each.size for each in members.values()), "B") as bar:
            for name, member in members.items():
                digest = hashlib.sha256()
                for block in self.blocks(name):
                    digest.update(block)
                    bar.update(len(block))
                if digest.hexdigest() != member.sha256:
                    raise Damaged(path, f"{name} does not match its checksum")

    def blocks(self, name: str) -> Iterator[bytes]:
        with self._file.open(name) as member:
            while block := member.read(_BLOCK_BYTES):
                yield block

    def rows(self, name: str) -> list[dict[str, Any]]:
        """There are none if the backup is older than their table."""
        if name not in self.manifest.members:
            return []
        with self._file.open(name) as member:
            return [json.loads(line) for line in member]


@contextmanager
def reading(path: Path) -> Iterator[Backup]:
    """Every byte has been checked before the block begins."""
    with path.open("rb") as raw:
        try:
            backup = Backup(path, ZipFile(raw))
        except _UNREADABLE as error:
            raise Damaged(path, str(error).partition("\n")[0].strip('"')) from None
        yield backup

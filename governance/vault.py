"""The keys of vaulted values: a file for each memory or turn, outside the database.

A backup of the database holds only what they encrypt, so to delete one reaches every backup.
"""

import base64
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.conf import settings

from core.errors import Unavailable
from core.files import sync_folder
from core.tenancy import current_tenant

_KEY_BITS = 512


def seal(holder: UUID, value: str) -> str:
    """The same for one value and one holder, so that to write it again is no change."""
    try:
        cipher = _cipher(holder) or _new_cipher(holder)
    except OSError as error:
        message = f"The vault's key could not be saved, so nothing was stored: {error.strerror}."
        raise Unavailable(message, code="VAULT_UNAVAILABLE") from error
    return base64.b64encode(cipher.encrypt(value.encode(), None)).decode()


def unseal(holder: UUID, sealed: str) -> str | None:
    """None if its key is gone."""
    cipher = _cipher(holder)
    try:
        return cipher.decrypt(base64.b64decode(sealed), None).decode() if cipher else None
    except InvalidTag:
        return None


def holders() -> set[UUID]:
    """Those of the current tenant that have a key."""
    return {UUID(file.stem) for file in _folder().glob("*.key")}


def destroy(ids: Iterable[UUID]) -> None:
    """They are off the disk when this returns."""
    doomed = holders().intersection(ids)
    for holder in doomed:
        _file(holder).unlink(missing_ok=True)
    if doomed:
        sync_folder(_folder())


def destroy_all(schema: str) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(Path(settings.VAULT_DIR) / schema)


def _cipher(holder: UUID) -> AESSIV | None:
    try:
        return AESSIV(_file(holder).read_bytes())
    except FileNotFoundError:
        return None


def _new_cipher(holder: UUID) -> AESSIV:
    """The key is on disk before anything that it encrypts is committed."""
    if not (folder := _folder()).exists():
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)
    with tempfile.NamedTemporaryFile(dir=folder) as draft, suppress(FileExistsError):
        draft.write(AESSIV.generate_key(_KEY_BITS))
        draft.flush()
        os.fsync(draft.fileno())
        # Unlike a rename, a link cannot take the place of a key that is in use.
        os.link(draft.name, _file(holder))
    sync_folder(folder)
    return AESSIV(_file(holder).read_bytes())


def _folder() -> Path:
    return Path(settings.VAULT_DIR) / str(current_tenant().schema_name)


def _file(holder: UUID) -> Path:
    return _folder() / f"{holder}.key"

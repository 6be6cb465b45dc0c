"""End users: the people whom an agent serves. Rows know one only by a keyed digest of their id."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from uuid import UUID

from core.digests import as_letters, from_letters, private_digest

UNKNOWN = UUID(int=0)
"""The owner of what 0.1.0 stored under an id that it masked. It may be many people."""

_STAND_IN = re.compile(r".*«.*-([a-p]{32})")


@dataclass(frozen=True, slots=True)
class User:
    key: UUID
    given: str | None = field(default=None, compare=False, repr=False)
    """The id as the caller gave it, or else as an export shows it."""
    fingerprint: str | None = field(default=None, compare=False, repr=False)
    """What any tenant can make its own key from. It is stored only encrypted."""

    @classmethod
    def named(cls, user_id: str) -> Self:
        if found := _STAND_IN.fullmatch(user_id):
            return cls(UUID(from_letters(found[1])))
        return cls.fingerprinted(fingerprint_of(user_id), user_id)

    @classmethod
    def fingerprinted(cls, fingerprint: str, given: str) -> Self:
        return cls(UUID(private_digest("end user", fingerprint)[:32]), given, fingerprint)


def fingerprint_of(user_id: str) -> str:
    return hashlib.sha256(f"fleetlore user {user_id}".encode()).hexdigest()


def stand_in(masked: str, key: UUID) -> str:
    """What replies give in place of a masked id. It names the same user, in this tenant."""
    return f"{masked[:180]}-{as_letters(key.hex)}"


def is_masked(user_id: object) -> bool:
    """Whether it is what is left of an id in stored text, and so names nobody."""
    return isinstance(user_id, str) and "«" in user_id and not _STAND_IN.fullmatch(user_id)


def without_user(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in metadata.items() if name != "user_id"}


def key_for_user(key: str, user_key: UUID | None) -> str:
    """Each user has their own of what a keyed digest names, such as a session's first turn."""
    return hashlib.sha256(f"{key} {user_key}".encode()).hexdigest() if user_key else key

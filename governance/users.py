"""Enrolling end users, and the ids by which replies and exports call them."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from uuid import UUID

from core.addresses import without_addresses
from core.encryption import decrypt, encrypt
from core.errors import NotFound
from core.prepared import run_prepared
from core.schema import user_id_in
from core.sql import sql
from core.users import UNKNOWN, User, is_masked
from governance.models import EndUser
from governance.screening import Screen

_PORTABLE = re.compile(r"(.*«.*)#([0-9a-f]{64})")

_HOLD = "SELECT id FROM governance_enduser WHERE id = ANY({keys}::uuid[]) FOR KEY SHARE"
_SHOWN = "SELECT id, shown_id FROM governance_enduser WHERE id = ANY({keys}::uuid[])"


def shown_id(user: User) -> str:
    """As it may be stored. An address is masked whatever the tenant's policy."""
    if user.given is None:
        return _rows([user.key])[user.key].shown_id or "«USER»"
    return Screen("log").text(without_addresses(user.given))


def enrol_users(users: Iterable[User | None]) -> None:
    """In the transaction that stores their rows, which an erasure then leaves the user to."""
    if not (wanted := {user.key: user for user in users if user and user.key != UNKNOWN}):
        return
    known = {key for (key,) in sql(_HOLD, keys=sorted(wanted)).rows()}
    new = [new_row(wanted[key]) for key in sorted(wanted.keys() - known)]
    EndUser.objects.bulk_create((EndUser(**row) for row in new), ignore_conflicts=True)


def new_row(user: User) -> dict[str, object]:
    if user.fingerprint is None:
        raise NotFound("user_id: No such user. A new one needs their own id.")
    return {"id": user.key, "shown_id": shown_id(user), "fingerprint": encrypt(user.fingerprint)}


def is_known(user: User) -> bool:
    return user.key == UNKNOWN or EndUser.objects.filter(id=user.key).exists()


def user_ids(keys: Iterable[UUID | None], asked_for: User | None = None) -> dict[UUID | None, str]:
    """`asked_for` is the request's user, who may have no row yet."""
    rows = _rows({key for key in keys if key})
    if asked_for and asked_for.given and (row := rows.get(asked_for.key)) and not row.shown_id:
        row.shown_id = shown_id(asked_for)
    return {key: row.user_id for key, row in rows.items()}


def user_id_of(key: UUID | None, asked_for: User | None = None) -> str | None:
    return user_ids([key], asked_for).get(key)


def _rows(keys: Collection[UUID]) -> dict[UUID, EndUser]:
    shown = dict(run_prepared(sql(_SHOWN, keys=list(keys)))) if keys else {}
    return {key: EndUser(id=key, shown_id=shown.get(key)) for key in keys}


def portable_id(key: UUID) -> str:
    """For an export: what names the user in any tenant, and still holds no address."""
    row = EndUser.objects.filter(id=key).first()
    if row and row.shown_id and not is_masked(row.shown_id):
        return row.shown_id
    if row and (fingerprint := decrypt(row.fingerprint)):
        return f"{row.shown_id or '«USER»'}#{fingerprint}"
    return EndUser(id=UNKNOWN).user_id


def ported(user_id: str) -> User:
    """The user that a file names. If it has only what masking left of an id, the unknown one."""
    if found := _PORTABLE.fullmatch(user_id):
        return User.fingerprinted(found[2], found[1])
    user = User(UNKNOWN) if is_masked(user_id) else User.named(user_id)
    return user if user.given or is_known(user) else User(UNKNOWN)


def stated_in(metadata: Mapping[str, Any]) -> User | None:
    """The user of a row from before there were any, whose `user_id` could be any JSON."""
    if metadata.get("user_id") is None:
        return None
    try:
        user_id = user_id_in(metadata)
    except ValueError:
        user_id = None
    return ported(user_id) if user_id else User(UNKNOWN)

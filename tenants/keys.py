"""Issuing, checking and withdrawing API keys."""

import functools
import hashlib
import hmac
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from types import EllipsisType
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db import ProgrammingError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django_tenants.utils import schema_context

from audit import services as audit
from core import touches
from core.actor import Actor
from core.errors import Conflict, Invalid, NotFound
from core.prepared import run_prepared
from core.sql import Columns, Sql
from core.tenancy import current_tenant
from tenants.models import ApiKey, KeyKind, Plan, Tenant

ACCESS_TOKEN_HEAD = "fl_oauth_"
_SHOWN_CHARACTERS = 6
_LAST_DAY = datetime(9999, 12, 31, tzinfo=UTC)
_USUAL_FOR_A_USER, _LONGEST_FOR_A_USER = timedelta(hours=1), timedelta(hours=24)

_KEY, _TENANT, _PLAN = Columns(ApiKey), Columns(Tenant), Columns(Plan)
_JOINS = """
    LEFT JOIN tenants_tenant ON tenants_tenant.id = tenant_id
    LEFT JOIN tenants_plan ON name = plan_id
"""
_BY_KEY = "SELECT {columns}, 'write' FROM tenants_apikey {joins} WHERE digest = %s"
# A grant's tokens are one family, which has the id of its key.
_BY_TOKEN = """
    SELECT {columns}, access.scope FROM oauth2_provider_accesstoken access
    JOIN oauth2_provider_refreshtoken refresh ON refresh.access_token_id = access.id
    JOIN tenants_apikey ON tenants_apikey.id = refresh.token_family {joins}
    WHERE access.token_checksum = %s AND access.expires > now()
"""
_MOST_REMEMBERED = 50_000

_last_seen_in: dict[str, str] = {}
"""By digest, the schema in which to look for a key's agent. It grants nothing."""


class IssuedKey(NamedTuple):
    key: ApiKey
    raw: str


def digest_of(raw: str) -> str:
    # A key holds 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(raw.encode()).hexdigest()


def _mint(kind: KeyKind, **fields: object) -> IssuedKey:
    head, secret = f"fl_{kind}_", secrets.token_hex(24)
    raw, prefix = head + secret, head + secret[:_SHOWN_CHARACTERS]
    key = ApiKey.objects.create(kind=kind, key_prefix=prefix, digest=digest_of(raw), **fields)
    return IssuedKey(key, raw)


def find_key(raw: str, holders: Columns[Any] | None = None) -> ApiKey | None:
    """The key, usable or not. No row is cached, so a revocation holds at once in every process.

    `holders` is the tenant's table of agents. If this process knows whose key it is, the agent's
    row comes in the same round trip, as the key's `holder`.
    """
    if settings.ADMIN_API_KEY and hmac.compare_digest(
        raw.encode(), settings.ADMIN_API_KEY.encode()
    ):
        return ApiKey(id=None, kind=KeyKind.OPERATOR)
    template = _BY_TOKEN if raw.startswith(ACCESS_TOKEN_HEAD) else _BY_KEY
    digest = digest_of(raw)
    if holders and (schema := _last_seen_in.get(digest)):
        # The schema may be gone, or not yet migrated.
        with suppress(ProgrammingError), schema_context(schema):
            key = _read_key(template, digest, holders)
            if key and key.tenant and key.tenant.schema_name == schema:
                return key
        _last_seen_in.pop(digest, None)
    key = _read_key(template, digest, None)
    if key and key.tenant and key.agent_id:
        if len(_last_seen_in) >= _MOST_REMEMBERED:
            _last_seen_in.clear()
        _last_seen_in[digest] = key.tenant.schema_name
    return key


def _read_key(template: str, digest: str, holders: Columns[Any] | None) -> ApiKey | None:
    rows = run_prepared(Sql(_statement(template, holders), [digest]))
    if not rows:
        return None
    key, rest = _KEY.instance(rows[0]), rows[0][_KEY.count :]
    if key.kind == KeyKind.OPERATOR:
        return None if settings.ADMIN_API_KEY else key
    tenant, rest = _TENANT.instance(rest), rest[_TENANT.count :]
    key._state.fields_cache["tenant"] = tenant
    tenant._state.fields_cache["plan"] = _PLAN.instance(rest) if tenant.plan_id else None
    if holders and rest[_PLAN.count] is not None:
        key.holder = holders.instance(rest[_PLAN.count :])
    tenant.stamp = rest[-2]
    if "write" not in rest[-1].split():
        key.read_only = True
    return key


@functools.cache
def _statement(template: str, holders: Columns[Any] | None) -> str:
    tables: list[Columns[Any]] = [_KEY, _TENANT, _PLAN]
    joins = _JOINS
    if holders:
        tables.append(holders)
        joins += f"LEFT JOIN {holders.table} USING (agent_id)"
    columns = [*(table.sql.text for table in tables), touches.STAMP]
    return template.format(columns=", ".join(columns), joins=joins)


@transaction.atomic
def replace_operator_key() -> str:
    ApiKey.objects.filter(kind=KeyKind.OPERATOR, revoked_at=None).update(revoked_at=timezone.now())
    return _mint(KeyKind.OPERATOR).raw


def tenant_keys(*, actor: Actor, kind: KeyKind) -> QuerySet[ApiKey]:
    actor.require_tenant_admin()
    return ApiKey.objects.filter(tenant=current_tenant(), kind=kind).order_by("id")


@transaction.atomic
def issue_key(
    *,
    actor: Actor,
    agent_id: str | None = None,
    user_key: UUID | None = None,
    label: str | None = None,
    expires_at: datetime | None = None,
    read_only: bool = False,
) -> IssuedKey:
    """A key for the named agent or, with none named, for the tenant itself."""
    actor.require_tenant_admin()
    _require_future(expires_at)
    kind = KeyKind.AGENT if agent_id else KeyKind.TENANT
    terms: dict[str, object] = {
        "agent_id": agent_id,
        "expires_at": expires_at,
        "read_only": read_only,
    }
    if user_key is not None:
        terms |= {"user_key": user_key, "expires_at": _end_of_a_users_key(expires_at)}
        # A back end may issue one for every visit.
        users_keys = tenant_keys(actor=actor, kind=kind).exclude(user_key=None)
        users_keys.filter(expires_at__lt=timezone.now() - _LONGEST_FOR_A_USER).delete()
    issued = _mint(kind, tenant=current_tenant(), label=label, **terms)
    audit.record(actor, "create", "key", issued.key.id, kind=kind, **terms)
    return issued


def _require_future(expires_at: datetime | None) -> None:
    if expires_at is not None and expires_at <= timezone.now():
        raise Invalid.field("expires_at", "Must be in the future")


def _end_of_a_users_key(wanted: datetime | None) -> datetime:
    if wanted is not None and wanted > timezone.now() + _LONGEST_FOR_A_USER:
        raise Invalid.field("expires_at", "A key that is bound to a user lasts up to 24 hours")
    return wanted or timezone.now() + _USUAL_FOR_A_USER


@transaction.atomic
def rotate_key(
    *,
    actor: Actor,
    kind: KeyKind,
    key_id: UUID,
    grace: timedelta,
    expires_at: datetime | EllipsisType | None = ...,
) -> IssuedKey:
    """Issues a successor with the same rights. The old key works on for `grace`."""
    old = _access_key(actor, kind, key_id)
    if old.is_grant:
        raise Conflict("An OAuth client renews its own tokens. Revoke its grant to end them.")
    if not old.is_usable:
        raise Conflict("The key is revoked or expired. Issue a new one.")
    expires_at = renewed_expiry(old) if expires_at is ... else expires_at
    _require_future(expires_at)
    if old.user_key is not None:
        expires_at = _end_of_a_users_key(expires_at)
    kept = ("tenant", "agent_id", "user_key", "label", "read_only")
    issued = _mint(kind, expires_at=expires_at, **{name: getattr(old, name) for name in kept})
    if grace:
        end = timezone.now() + grace
        old.expires_at = min(end, old.expires_at or end)
    else:
        old.revoked_at = timezone.now()
    old.save()
    detail = {"successor": issued.key.id, "grace_seconds": grace.total_seconds()}
    audit.record(actor, "rotate", "key", old.id, **detail, expires_at=expires_at)
    return issued


def renewed_expiry(key: ApiKey) -> datetime | None:
    """A successor lasts as long as the key was issued for, however little of that is left."""
    if key.expires_at is None:
        return None
    now = timezone.now()
    return now + min(key.expires_at - key.created_at, _LAST_DAY - now)


@transaction.atomic
def revoke_key(*, actor: Actor, kind: KeyKind, key_id: UUID) -> None:
    end_key(actor, _access_key(actor, kind, key_id))


def end_key(actor: Actor, key: ApiKey, **detail: str) -> None:
    """Call it inside the key's tenant, in a transaction that has locked the key."""
    if key.revoked_at is None:
        key.revoked_at = timezone.now()
        key.save(update_fields=["revoked_at"])
        audit.record(actor, "revoke", "key", key.id, agent_id=key.agent_id, **detail)


def _access_key(actor: Actor, kind: KeyKind, key_id: UUID) -> ApiKey:
    key = tenant_keys(actor=actor, kind=kind).select_for_update().filter(id=key_id).first()
    if key is None:
        raise NotFound("No such key.")
    return key


def await_first_call(key: ApiKey) -> None:
    ApiKey.objects.filter(id=key.id).update(is_awaited=True)


def note_call(key: ApiKey) -> None:
    if key.is_awaited:
        awaited = ApiKey.objects.filter(id=key.id, is_awaited=True)
        awaited.update(is_awaited=False, first_call_at=timezone.now())

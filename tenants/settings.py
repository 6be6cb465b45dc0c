"""A tenant's settings: one tree, to which each app adds a section as it starts."""

import functools
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import transaction
from pydantic import ValidationError, create_model
from pydantic_core import to_json

from audit import services as audit
from audit.changes.journal import Journal, as_one, journal, new_change
from audit.changes.keepers import SEALED, Fields, Keeper
from audit.models import Effect, Kind
from core.actor import Actor
from core.encryption import decrypt, encrypt
from core.errors import Invalid
from core.schema import Input, TenantInput
from core.tenancy import current_tenant
from tenants.models import Tenant

Values = TypeVar("Values", bound=Input)

_sections: dict[str, "Section[Any]"] = {}


class Section(Generic[Values]):
    def __init__(
        self, name: str, model: type[Values], on_change: Callable[[Journal], object] | None = None
    ) -> None:
        """`on_change` runs in the change's transaction, and may refuse it."""
        self.name, self.model, self.on_change = name, model, on_change
        _sections[name] = self

    def current(self) -> Values:
        """The tenant's row came with the request's key, so this is fresh and costs no query."""
        stored = current_tenant().settings.get(self.name, {})
        values: Values = _validated(self.model, to_json(stored))
        return values


@functools.lru_cache(maxsize=4096)
def _validated(model: type[Input], stored: bytes) -> Any:
    return model.model_validate_json(stored)


@functools.cache
def tree() -> type[TenantInput]:
    fields: dict[str, Any] = {name: (part.model, part.model()) for name, part in _sections.items()}
    return create_model("Settings", __base__=TenantInput, **fields)


def read_settings(*, actor: Actor) -> TenantInput:
    actor.require_tenant_admin()
    return tree().model_validate(current_tenant().settings | {"tenant_id": actor.tenant_id})


@transaction.atomic
def change_settings(*, actor: Actor, changes: dict[str, Any]) -> TenantInput:
    """Merges `changes` into the tree at every depth. A null restores the default."""
    actor.require_tenant_admin()
    tenant = locked_tenant()
    try:
        merged = _stored_form(_merge(tenant.settings, changes))
    except ValidationError as error:
        raise Invalid.from_validation(error, "body") from None
    before = tenant.settings
    try:
        with as_one(new_change(actor, Kind.SETTINGS)), journal(actor, Kind.SETTINGS) as pending:
            pending.set(tenant, "update", dict(_differences(before, merged)), by=KEEPER)
    except Exception:
        # A rollback does not reach the row in memory, which the rest of the request reads.
        tenant.settings = before
        raise
    return read_settings(actor=actor)


def locked_tenant() -> Tenant:
    """The current one, with its settings as they are now."""
    tenant: Tenant = current_tenant()
    tenant.settings = Tenant.objects.select_for_update(no_key=True).get(pk=tenant.pk).settings
    return tenant


def _stored_form(settings: dict[str, Any]) -> dict[str, Any]:
    valid = tree().model_validate(settings)
    return valid.model_dump(mode="json", exclude_unset=True, exclude={"tenant_id"})


class SettingsKeeper(Keeper[Tenant]):
    """To a change, each setting is a field of one thing, by its path. Null is its default."""

    has_obstacles = True
    _ID = UUID(int=0)

    def __init__(self) -> None:
        self.model, self.thing = Tenant, "settings"

    def can_set(self, field: str) -> bool:
        return field.partition(".")[0] in _sections

    def id_of(self, row: Tenant) -> UUID:
        return self._ID

    def load(self, ids: Collection[UUID]) -> dict[UUID, Tenant]:
        return {self._ID: locked_tenant()}

    def read(self, row: Tenant, field: str) -> Any:
        value = row.settings
        for name in field.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def noted(self, row: Tenant, field: str) -> Any:
        """A list, such as of patterns, may spell out the very thing that is to be masked."""
        value = self.read(row, field)
        return {SEALED: encrypt(json.dumps(value))} if isinstance(value, list) else value

    def meaning(self, row: Tenant, field: str, noted: Any) -> Any:
        """A list that another server has sealed cannot be set back."""
        return unsealed(noted) if unsealed(noted) is not ... else self.read(row, field)

    def shown(self, actor: Actor, row: Tenant, field: str, noted: Any) -> Any:
        return self.meaning(row, field, noted)

    def check(self, field: str, noted: Any) -> None:
        """The whole tree is checked before any of it is set."""

    def obstacle(
        self, journal: Journal, row: Tenant, fields: Fields, lifted: Sequence[Effect]
    ) -> str | None:
        try:
            _with(row.settings, fields)
        except ValidationError as error:
            return Invalid.from_validation(error, "settings").message
        return None

    def write(
        self, journal: Journal, row: Tenant, fields: Fields, action: str, lifted: Sequence[Effect]
    ) -> None:
        logged: dict[str, Any] = {}
        for path, new in fields.items():
            # A list may hold text that the tenant would not want in a log that is kept for good.
            old = self.read(row, path)
            logged[path] = "changed" if isinstance(old or new, list) else [old, new]
        before, row.settings = row.settings, _with(row.settings, fields)
        row.save(update_fields=["settings"])
        journal.note(audit.Event("update", "settings", row.slug, logged))
        for name, section in _sections.items():
            if section.on_change and row.settings.get(name) != before.get(name):
                section.on_change(journal)

    def withdrawable(self) -> None:
        """No agent changes them."""

    def shown_to(self, actor: Actor, ids: Collection[UUID]) -> dict[UUID, Tenant]:
        return {self._ID: current_tenant()} if actor.is_tenant_admin else {}

    def title(self, actor: Actor, row: Tenant) -> str:
        return "Settings"


KEEPER = SettingsKeeper()


def unsealed(noted: Any) -> Any:
    """`...` if this server's key does not open it."""
    if not isinstance(noted, dict):
        return noted
    text = decrypt(str(noted.get(SEALED)).encode("ascii", "replace").decode())
    return json.loads(text) if text else ...


def _with(settings: dict[str, Any], fields: Fields) -> dict[str, Any]:
    for path, value in fields.items():
        for name in reversed(path.split(".")):
            value = {name: value}
        settings = _merge(settings, value)
    return _stored_form(settings)


def _merge(stored: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(stored)
    for name, value in changes.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict) and isinstance(inner := stored.get(name, {}), dict):
            merged[name] = _merge(inner, value)
        else:
            merged[name] = value
    return merged


def _differences(
    before: dict[str, Any], after: dict[str, Any], path: str = ""
) -> Iterator[tuple[str, Any]]:
    for name in before | after:
        old, new = before.get(name), after.get(name)
        if isinstance(old, dict) or isinstance(new, dict):
            yield from _differences(old or {}, new or {}, f"{path}{name}.")
        elif old != new:
            yield path + name, new

"""A tenant's settings: one tree, to which each app adds a section as it starts."""

import functools
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from django.db import transaction
from pydantic import ValidationError, create_model
from pydantic_core import to_json

from audit import services as audit
from core.actor import Actor
from core.errors import Invalid
from core.schema import Input, TenantInput
from core.tenancy import current_tenant
from tenants.models import Tenant

Values = TypeVar("Values", bound=Input)

_sections: dict[str, "Section[Any]"] = {}


class Section(Generic[Values]):
    def __init__(
        self, name: str, model: type[Values], on_change: Callable[[Values], object] | None = None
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
    tenant = current_tenant()
    row = Tenant.objects.filter(pk=tenant.pk)
    before = row.select_for_update(no_key=True).get().settings
    try:
        merged = tree().model_validate(_merge(before, changes))
    except ValidationError as error:
        raise Invalid.from_validation(error, "body") from None
    tenant.settings = merged.model_dump(mode="json", exclude_unset=True, exclude={"tenant_id"})
    if tenant.settings != before:
        row.update(settings=tenant.settings)
        for name, section in _sections.items():
            if section.on_change and tenant.settings.get(name) != before.get(name):
                section.on_change(section.current())
        audit.record(actor, "update", "settings", tenant.slug, **_changes(before, tenant.settings))
    return read_settings(actor=actor)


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


def _changes(before: dict[str, Any], after: dict[str, Any], path: str = "") -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for name in before | after:
        old, new = before.get(name), after.get(name)
        if isinstance(old, dict) or isinstance(new, dict):
            changes |= _changes(old or {}, new or {}, f"{path}{name}.")
        elif old != new:
            # A list may hold text that the tenant would not want in a log that is kept for good.
            changes[path + name] = "changed" if isinstance(old or new, list) else [old, new]
    return changes

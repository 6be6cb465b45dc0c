"""A tenant's settings: one tree, to which each app adds a section as it starts."""

import functools
from typing import Any, Generic, TypeVar

from django.db import transaction
from pydantic import ValidationError, create_model

from audit import services as audit
from core.actor import Actor
from core.errors import Invalid
from core.schema import Input, TenantInput
from core.tenancy import current_tenant
from tenants.models import Tenant

Values = TypeVar("Values", bound=Input)

_sections: dict[str, type[Input]] = {}


class Section(Generic[Values]):
    def __init__(self, name: str, model: type[Values]) -> None:
        self._name, self._model = name, model
        _sections[name] = model

    def current(self) -> Values:
        """The tenant's row came with the request's key, so this is fresh and costs no query."""
        return self._model.model_validate(current_tenant().settings.get(self._name, {}))


@functools.cache
def tree() -> type[TenantInput]:
    fields: dict[str, Any] = {name: (model, model()) for name, model in _sections.items()}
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

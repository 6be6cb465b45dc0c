"""What each model says of itself, beside its fields.

Redaction, redaction runs, erasure, rollback, undo, export and backup read these, so that a table
which is declared is reached by all of them.
One whose rows may be an end user's has a column `user_key`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.db import models
from django.db.models import Q, QuerySet

from core.tenancy import current_tenant

Names = tuple[str, ...]
Reach = Literal["erasure", "redaction", "rollback"]


@dataclass(frozen=True, kw_only=True)
class Declaration:
    # Each field that can hold text, and has no `choices`, is in one of these six.
    texts: Names = ()
    """Users' words. They are masked and scanned, and an erasure looks for its phrase in them."""
    labels: Names = ()
    """The same, for identifiers. Two that are masked stay two."""
    verbatim: Names = ()
    """Users' words that must stay byte for byte. They are never masked, but can be erased."""
    copies: Names = ()
    """Made from declared text by the server, and remade or deleted with that."""
    agents: Names = ()
    """They name an agent. A deleted agent's name is changed in them, so that none inherits it."""
    plain: Names = ()
    """Digests, ids, counts and the server's own words."""

    written_where: Q = field(default_factory=Q)
    """The rows in which those fields hold users' words, if not all do."""
    author: str | None = None
    """The agent that wrote a row. With a column `withdrawn_by`, a rollback takes the row back."""
    written_at: str = "created_at"
    part_of: str | None = None
    """The foreign key to the memory whose words these are, which is erased if they match."""
    outlives_erasure: bool = False
    """Whether an erasure empties the texts, and leaves the row."""
    erased_by: Mapping[str, str] | None = None
    """The column for each field of an erasure's selector. By default, `agent_id` is its author."""

    record: str | None = None
    """The record of an export in which its rows travel."""
    left_out: str | None = None
    """Or else, why no export has them."""

    thing: str | None = None
    """What a change calls a row. Stored changes hold this, so it must stay."""
    key: str = "pk"
    """A UUID that the row keeps through an export."""
    undoable: Names = ()
    """What a change may set, and an undo set back."""
    ends_with: str | None = None
    """A time that is null while the row stands. To a change it is the flag `standing`."""

    named_by: str | None = None
    """What a rollback's report calls a row, if not its key."""
    counted_as: Mapping[Reach, str] = field(default_factory=dict)
    """Its name in their reports, where that is not its plural."""

    @property
    def masked(self) -> Names:
        return self.texts + self.labels

    @property
    def erasable(self) -> Names:
        return self.masked + self.verbatim


def declaration(model: type[models.Model] | models.Model) -> Declaration:
    found: Declaration = model.declared  # type: ignore[union-attr]
    return found


def declared_models() -> list[type[models.Model]]:
    return [model for model in apps.get_models() if hasattr(model, "declared")]


def has_users(model: type[models.Model]) -> bool:
    return any(field.name == "user_key" for field in model._meta.concrete_fields)


def name_in(reach: Reach, model: type[models.Model]) -> str:
    plural = str(model._meta.verbose_name_plural).replace(" ", "_")
    return declaration(model).counted_as.get(reach, plural)


def written_rows(model: type[models.Model]) -> QuerySet[Any]:
    """The current tenant's rows that can hold users' words."""
    rows = model._default_manager.filter(declaration(model).written_where)
    is_shared = model._meta.app_label not in settings.TENANT_APPS
    return rows.filter(tenant=current_tenant()) if is_shared else rows


def check_declarations(**_: Any) -> list[checks.Error]:
    """A field that nobody had thought of would be stored unmasked, and outlive every erasure."""
    return [
        checks.Error(fault, hint="See core/declarations.py.", obj=model, id="fleetlore.E001")
        for model in apps.get_models()
        if model._meta.app_label in settings.TENANT_APPS or hasattr(model, "declared")
        for fault in _faults(model)
    ]


def _faults(model: type[models.Model]) -> list[str]:
    if not hasattr(model, "declared"):
        return ["It has no `declared`."]
    it, fields = declaration(model), model._meta.concrete_fields
    named, stored = {*it.erasable, *it.copies, *it.agents, *it.plain}, {f.name for f in fields}
    undeclared = {f.name for f in fields if _can_hold_text(f)} - named
    faults = [f"`{name}` can hold text, and is not declared." for name in sorted(undeclared)]
    faults += [f"`{name}` is declared, and is no field." for name in sorted(named - stored)]
    if (it.record is None) == (it.left_out is None):
        faults.append("It needs either a `record` or a reason in `left_out`.")
    if it.thing is None and (it.undoable or it.ends_with or "withdrawn_by" in stored):
        faults.append("A change can reach it, so it needs a `thing`.")
    return faults


def _can_hold_text(column: Any) -> bool:
    column = getattr(column, "base_field", column)
    kinds = (models.CharField, models.TextField, models.JSONField, models.BinaryField)
    return isinstance(column, kinds) and not column.choices

"""The record of a model that has only its declaration: a field for each column."""

import functools
import sys
from typing import Annotated, Any, Literal
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, create_model

from audit import services as audit
from audit.changes.keepers import keepers
from audit.models import Change, Effect
from core.declarations import declaration, has_users
from core.errors import Invalid
from core.schema import Moment, json_object, storable
from lifecycle.porting.kinds.base import Kind, masked
from lifecycle.porting.records import Identified, Owned
from memory.writing.revising import Revision

_Text = Annotated[str, BeforeValidator(storable)]
_Json = Annotated[Any, AfterValidator(lambda v: json_object({"v": v}, max_bytes=sys.maxsize)["v"])]
_TYPES: dict[type, Any] = {
    models.CharField: _Text,
    models.TextField: _Text,
    models.JSONField: _Json,
    models.UUIDField: UUID,
    models.DateTimeField: Moment,
    models.BooleanField: StrictBool,
    models.IntegerField: Annotated[int, Field(strict=True, ge=-(2**31), lt=2**31)],
    models.FloatField: Annotated[float, Field(allow_inf_nan=False)],
}


class Declared(Kind[Any, Any]):
    def build(self, record: Any) -> Any:
        return self.copy(record, **masked(record, *declaration(self.model).masked))


def _type_of(column: Any) -> Any:
    if column.choices:
        return Literal[tuple(value for value, _ in column.choices)]
    if hasattr(column, "base_field"):
        return list[_type_of(column.base_field)]  # type: ignore[misc]
    column = column.target_field if column.is_relation else column
    return next(_TYPES[kind] for kind in type(column).__mro__ if kind in _TYPES)


@functools.cache
def kind_for(model: type[models.Model], base: type[Declared] = Declared) -> type[Declared]:
    """Its rows need a UUID `id`."""
    columns = [c for c in model._meta.concrete_fields if not isinstance(c, models.AutoField)]
    columns = [column for column in columns if column.name != "user_key"]
    fields: dict[str, Any] = {
        c.attname: (_type_of(c) | None, None) if c.null else (_type_of(c), ...) for c in columns
    }
    attributes = {
        "name": declaration(model).record,
        "model": model,
        "record": create_model(
            model.__name__, __base__=Owned if has_users(model) else Identified, **fields
        ),
        "refers_to": {
            c.attname: declaration(c.related_model).record for c in columns if c.related_model
        },
    }
    return type(model.__name__, (base,), attributes)


class _OfTheJournal(Declared):
    rows_at_once = 2000

    def of_a_user(self, key: UUID) -> Q:
        """It holds none of their words."""
        return Q(pk__in=[])

    def store_all(self, pending: Revision, batch: Any) -> None:
        self.model._default_manager.bulk_create(row for _, row in batch)
        pending.note(audit.Event("import", self.name, None, {"count": len(batch)}))


class _Effects(_OfTheJournal):
    def check(self, record: Any, row: Effect) -> None:
        """An undo would store these values."""
        keeper = keepers().get(row.thing)
        if keeper is None or not keeper.can_set(row.field):
            raise Invalid.field("field", f"No change sets this on a {row.thing!r}")
        for side in ("before", "after"):
            try:
                keeper.check(row.field, getattr(row, side))
            except (ValidationError, ValueError, TypeError):
                raise Invalid.field(side, f"Not a value of {row.field}") from None


Changes, Effects = kind_for(Change, _OfTheJournal), kind_for(Effect, _Effects)

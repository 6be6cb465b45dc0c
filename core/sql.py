"""Help for the few statements that the ORM cannot write, or cannot write fast enough."""

import functools
import string
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from django.db import connection
from django.db.models import JSONField, Model, Q
from django.db.models.base import ModelState
from django.db.models.sql import Query
from pydantic_core import from_json

M = TypeVar("M", bound=Model)


class Sql(NamedTuple):
    text: str
    params: Sequence[Any] = ()

    def rows(self) -> list[Any]:
        """Runs the statements in one round trip, and returns the rows of the last."""
        with connection.cursor() as cursor:
            cursor.execute(self.text, self.params)
            cursor.set_result(-1)
            return list(cursor.fetchall())


def sql(template: str, /, **values: Any) -> Sql:
    """Fills each `{name}`: an `Sql` is spliced in, and any other value becomes a parameter."""
    text: list[str] = []
    params: list[Any] = []
    for literal, name in _parsed(template):
        text.append(literal)
        if name is not None:
            value = values[name]
            if isinstance(value, Sql):
                text.append(value.text)
                params.extend(value.params)
            else:
                text.append("%s")
                params.append(value)
    return Sql("".join(text), params)


@functools.cache
def _parsed(template: str) -> list[tuple[str, str | None]]:
    return [(literal, name) for literal, name, _, _ in string.Formatter().parse(template)]


def joined(separator: str, parts: Iterable[Sql]) -> Sql:
    listed = list(parts)
    text = separator.join(part.text for part in listed)
    return Sql(text, [param for part in listed for param in part.params])


def condition(model: type[Model], q: Q) -> Sql:
    """`q` as SQL over the model's table, so that raw statements obey the same rules as the ORM."""
    query = Query(model)
    query.get_initial_alias()
    compiler = query.get_compiler(connection=connection)
    return Sql(*compiler.compile(query.build_where(q)))


def uuid_array(ids: Iterable[bytes]) -> str:
    """Far quicker than having the driver adapt each."""
    return f"{{{','.join(id.hex() for id in ids)}}}"


def columns(rows: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """Rows as one array per column, for `unnest`."""
    return [list(column) for column in zip(*rows, strict=True)]


class Columns(Generic[M]):
    """A model's select list, and the way from such a row back to an instance.

    For look-ups that every request makes, where building a queryset costs more than the query.
    """

    def __init__(self, model: type[M], *, without: Sequence[str] = ()) -> None:
        fields = [field for field in model._meta.concrete_fields if field.name not in without]
        self._model = model
        self._names = [field.attname for field in fields]
        self._converted = [
            (f.attname, _converter(f)) for f in fields if hasattr(f, "from_db_value")
        ]
        self.table = model._meta.db_table
        self.count = len(fields)
        self.sql = Sql(", ".join(f"{self.table}.{field.column}" for field in fields))

    def instance(self, row: Sequence[Any]) -> M:
        """As `from_db` gives it, in a fraction of the time. No `post_init` signal is sent."""
        values = dict(zip(self._names, row, strict=False))
        for name, convert in self._converted:
            if (value := values[name]) is not None:
                values[name] = convert(value)
        state = values["_state"] = ModelState()
        state.adding, state.db = False, "default"
        instance = object.__new__(self._model)
        instance.__dict__ = values
        return instance


def _converter(field: Any) -> Callable[[Any], Any]:
    if isinstance(field, JSONField) and field.decoder is None:
        return from_json
    return lambda value: field.from_db_value(value, None, connection)

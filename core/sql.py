"""Help for the few statements that the ORM cannot write, or cannot write fast enough."""

import functools
import string
from collections.abc import Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from django.db import connection
from django.db.models import Model, Q
from django.db.models.sql import Query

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
        self._converted = [(i, f) for i, f in enumerate(fields) if hasattr(f, "from_db_value")]
        self.count = len(fields)
        self.sql = Sql(", ".join(f"{model._meta.db_table}.{field.column}" for field in fields))

    def instance(self, row: Sequence[Any]) -> M:
        values = list(row[: self.count])
        for position, field in self._converted:
            values[position] = field.from_db_value(values[position], None, connection)
        return self._model.from_db("default", self._names, values)

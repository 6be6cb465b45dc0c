"""Help for the few statements that the ORM cannot write, or cannot write fast enough."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Model, Q
from django.db.models.sql import Query


class Condition(NamedTuple):
    sql: str
    params: Sequence[Any]


def condition(model: type[Model], q: Q) -> Condition:
    """`q` as SQL over the model's table, so that raw statements obey the same rules as the ORM."""
    query = Query(model)
    compiler = query.get_compiler(connection=connection)
    return Condition(*compiler.compile(query.build_where(q)))


def columns(rows: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """Rows as one array per column, for `unnest`."""
    return [list(column) for column in zip(*rows, strict=True)]

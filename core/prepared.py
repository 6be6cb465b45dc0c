"""Runs a hot statement from a plan that the connection keeps. That saves an eighth of a search.

Django's own prepared statements stay off: they are shared between schemas, and break when two
differ in mid-migration. These are named per schema, so no plan ever serves two tenants.
"""

import functools
import hashlib
import itertools
import re
from typing import Any
from weakref import WeakKeyDictionary

from django.db import connection
from psycopg.errors import DuplicatePreparedStatement, InvalidSqlStatementName

from core.sql import Sql, joined

_MOST_PER_CONNECTION = 200

# A kept plan must still be right when the table has grown a thousandfold, and statistics have not
# caught up: so it uses indexes, whatever the planner expects of today's rows. The cursor is
# a bare one, so the schema is set here too.
_SESSION = (
    "SET LOCAL search_path = {path}; SET LOCAL plan_cache_mode = force_generic_plan;"
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off; SET LOCAL jit = off"
)

_names_held: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


def run_prepared(statement: Sql, *settings: Sql) -> list[Any]:
    """The statement's rows. `settings` are `SET LOCAL`s that hold while it runs."""
    if connection.in_atomic_block:
        # The planner's settings would last until the commit, and a failure could not be retried.
        return joined(";", [*settings, statement]).rows()

    connection.ensure_connection()
    held = _names_held.setdefault(connection.connection, set())
    session, name = _prelude(connection.search_path(), statement.text)  # type: ignore[attr-defined]
    steps = [session, *settings]
    if name not in held:
        if len(held) >= _MOST_PER_CONNECTION:
            steps.append(Sql("DEALLOCATE ALL"))
            held.clear()
        steps.append(Sql(f"PREPARE {name} AS {_numbered(statement.text)}"))
        held.add(name)
    slots = ",".join(["%s"] * len(statement.params))
    with connection.wrap_database_errors:
        try:
            return _rows([*steps, Sql(f"EXECUTE {name}({slots})", statement.params)])
        except InvalidSqlStatementName:
            held.discard(name)
        except DuplicatePreparedStatement:
            pass
        # A pooler has handed this connection to another session.
        return _rows([session, *settings, statement])


def _rows(steps: list[Sql]) -> list[Any]:
    with connection.connection.cursor() as cursor:
        return list(cursor.execute(*joined(";", steps)).set_result(-1).fetchall())


@functools.lru_cache(maxsize=1024)
def _prelude(path: str, text: str) -> tuple[Sql, str]:
    digest = hashlib.sha256(f"{path} {text}".encode()).hexdigest()
    return Sql(_SESSION.format(path=path)), f"kept_{digest[:32]}"


def _numbered(text: str) -> str:
    numbers = itertools.count(1)
    return re.sub("%[%s]", lambda mark: "%%" if mark[0] == "%%" else f"${next(numbers)}", text)

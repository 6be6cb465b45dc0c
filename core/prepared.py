"""Runs a hot statement from a plan that the connection keeps. That saves an eighth of a search.

Django's own prepared statements stay off: they are shared between schemas, and break when two
differ in mid-migration. These are named per schema, so no plan ever serves two tenants.
"""

import functools
import hashlib
import itertools
import re
from typing import Any

from django.db import connections
from psycopg import Connection, adapters, generators
from psycopg.abc import PQGen
from psycopg.adapt import Transformer
from psycopg.errors import DuplicatePreparedStatement, InvalidSqlStatementName, error_from_result
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGresult

from core.sql import Sql, joined

_MOST_PER_CONNECTION = 200
_MOMENT = adapters.types["timestamptz"].oid

# A kept plan must still be right when the table has grown a thousandfold, and statistics have not
# caught up: so it uses indexes, whatever the planner expects of today's rows. No cursor of
# ours sends it, so the schema is set here too.
_SESSION = (
    "SET LOCAL search_path = {path}; SET LOCAL plan_cache_mode = force_generic_plan;"
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off; SET LOCAL jit = off"
)


class _Session:
    """What a connection keeps from one statement to the next: its plans, and its converters."""

    def __init__(self, link: Connection[Any]) -> None:
        self.names: set[str] = set()
        self._link = link
        context = link.cursor()
        # Django's own is in Python, and only sets the zone that the connection is in anyway.
        context.adapters.register_loader(_MOMENT, adapters.get_loader(_MOMENT, Format.TEXT))  # type: ignore[arg-type]
        self._converter = Transformer(context)

    def rows(self, steps: list[Sql]) -> list[Any]:
        """Without a cursor, which would look up every converter again."""
        text, params = joined(";", steps)
        message = text.encode() % tuple(map(self._converter.as_literal, params))
        result = self._link.wait(self._exchange(message))
        self._converter.set_pgresult(result)
        try:
            return self._converter.load_rows(0, result.ntuples, tuple)
        finally:
            self._converter.set_pgresult(None)

    def _exchange(self, message: bytes) -> PQGen[PGresult]:
        self._link.pgconn.send_query(message)
        results: list[PGresult] = yield from generators.execute(self._link.pgconn)
        for result in results:
            if result.status == ExecStatus.FATAL_ERROR:
                raise error_from_result(result)
        return results[-1]


def run_prepared(statement: Sql, *settings: Sql) -> list[Any]:
    """The statement's rows. `settings` are `SET LOCAL`s that hold while it runs."""
    database: Any = connections["default"]
    if database.in_atomic_block:
        # The planner's settings would last until the commit, and a failure could not be retried.
        return joined(";", [*settings, statement]).rows()

    if database.connection is None:
        database.ensure_connection()
    link = database.connection
    if (session := getattr(link, "kept", None)) is None:
        session = link.kept = _Session(link)
    assert isinstance(session, _Session)
    prelude, name = _prelude(database.search_path(), statement.text)
    steps = [prelude, *settings]
    if name not in session.names:
        if len(session.names) >= _MOST_PER_CONNECTION:
            steps.append(Sql("DEALLOCATE ALL"))
            session.names.clear()
        steps.append(Sql(f"PREPARE {name} AS {_numbered(statement.text)}"))
        session.names.add(name)
    slots = ",".join(["%s"] * len(statement.params))
    with database.wrap_database_errors:
        try:
            return session.rows([*steps, Sql(f"EXECUTE {name}({slots})", statement.params)])
        except InvalidSqlStatementName:
            session.names.discard(name)
        except DuplicatePreparedStatement:
            pass
        # A pooler has handed this connection to another session.
        return session.rows([prelude, *settings, statement])


@functools.lru_cache(maxsize=1024)
def _prelude(path: str, text: str) -> tuple[Sql, str]:
    digest = hashlib.sha256(f"{path} {text}".encode()).hexdigest()
    return Sql(_SESSION.format(path=path)), f"kept_{digest[:32]}"


def _numbered(text: str) -> str:
    numbers = itertools.count(1)
    return re.sub("%[%s]", lambda mark: "%%" if mark[0] == "%%" else f"${next(numbers)}", text)

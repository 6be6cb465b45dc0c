"""django-tenants' backend, except that the schema travels with every statement.

A search path that is set once for the session would be handed to another client by a pooler in
transaction mode, and with it another tenant's rows. It would also cost a round trip.
"""

import functools
import re
from collections.abc import Callable
from typing import Any, Self

from django.db.backends.base.base import NO_DB_ALIAS
from django_tenants.postgresql_backend import base as tenants
from django_tenants.utils import quote_schema_name
from psycopg import ClientCursor
from psycopg.sql import Composable

from core.postgres import catalogue, shared_tables, vector
from core.postgres.pool import Pool

MOST_SCHEMAS = 500

# These name no table, and must get through when the transaction has failed.
_SAVEPOINT = re.compile(r"(?:RELEASE |ROLLBACK TO )?SAVEPOINT ")
# These refuse to share a message, which PostgreSQL runs as one transaction.
_SOLITARY = re.compile(
    r"\s*(?:VACUUM|REINDEX|(?:CREATE|DROP) DATABASE|(?:CREATE|DROP)(?: UNIQUE)? INDEX CONCURRENTLY)"
)
# Without these, a host that has vanished holds a thread for minutes. The URL can override them.
_PATIENCE = {
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 5,
    "tcp_user_timeout": 15_000,
}
# The server would log a failed statement with its values. Here `log` ranks above `error`. For a
# role that may not set this, deploy/database.sql does.
_LOG_NO_ERRORS = """
    DO $$ BEGIN SET log_min_messages = log;
    EXCEPTION WHEN insufficient_privilege THEN NULL; END $$
"""
# The same patience on the server's side. By default it keeps the locks of a client that has been
# cut off for two hours, and runs a statement to its end for one that has hung up.
_NOTICE_A_LOST_CLIENT = """
    SET tcp_keepalives_idle = {keepalives_idle};
    SET tcp_keepalives_interval = {keepalives_interval};
    SET tcp_keepalives_count = {keepalives_count};
    SET tcp_user_timeout = {tcp_user_timeout};
    DO $$ BEGIN SET client_connection_check_interval = '1s';
    EXCEPTION WHEN invalid_parameter_value THEN NULL; END $$
"""


class SchemaCursor(ClientCursor[Any]):
    search_path: Callable[[], str] | None = None
    """Asked at each statement. Without it, this is a plain cursor."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        text = query.as_string(self) if isinstance(query, Composable) else query
        if self.search_path is None or _SAVEPOINT.match(text):
            return super().execute(text, params, **options)
        if _SOLITARY.match(text):
            return self._execute_alone(self.search_path(), text, params)
        super().execute(f"SET LOCAL search_path = {self.search_path()}; {text}", params, **options)
        self.nextset()
        return self

    def executemany(self, *args: Any, **options: Any) -> None:
        self.enter_schema()
        super().executemany(*args, **options)

    def copy(self, *args: Any, **options: Any) -> Any:
        self.enter_schema()
        return super().copy(*args, **options)

    def enter_schema(self) -> None:
        """For what cannot carry its path. Outside a transaction, that finds no tenant's tables."""
        if self.search_path is not None and not self.connection.autocommit:
            super().execute(f"SET LOCAL search_path = {self.search_path()}")

    def _execute_alone(self, search_path: str, text: str, params: Any) -> Self:
        self.connection.execute(f"SET search_path = {search_path}")
        try:
            return super().execute(text, params)
        finally:
            self.connection.execute("RESET search_path")


class DatabaseWrapper(tenants.DatabaseWrapper):
    SchemaEditorClass = shared_tables.ClosingSchemaEditor
    _vector_schema = "public"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.introspection = catalogue.Introspection(self)

    @property
    def pool(self) -> Any:
        """As Django makes it, which has no setting for the class."""
        options = self.settings_dict["OPTIONS"].get("pool")
        if options and self.alias != NO_DB_ALIAS and self.alias not in self._connection_pools:
            params = self.get_connection_params() | {"autocommit": True}
            pool = Pool(kwargs=params, configure=self._configure_connection, open=False, **options)
            self._connection_pools.setdefault(self.alias, pool)
        return super().pool

    def get_connection_params(self) -> dict[str, Any]:
        params = {**_PATIENCE, **super().get_connection_params(), "cursor_factory": SchemaCursor}
        if "," in params.get("host", ""):
            # libpq would take the first host that answers, which may be a standby.
            params.setdefault("target_session_attrs", "read-write")
        return params

    def _configure_connection(self, connection: Any) -> bool:
        super()._configure_connection(connection)
        params = self.get_connection_params()
        patience = {name: int(params[name]) for name in _PATIENCE}
        connection.execute(f"{_LOG_NO_ERRORS}; {_NOTICE_A_LOST_CLIENT.format(**patience)}")
        return True

    def init_connection_state(self) -> None:
        super().init_connection_state()
        # Not on first use, which may be in a transaction that has yet to choose its isolation.
        self._vector_schema = vector.schema_of(self.connection)

    def prepare_database(self) -> None:
        """Django calls this before it migrates."""
        if self.schema_name == "public":
            with self.cursor() as cursor:
                shared_tables.close_all(cursor)
                vector.require_usable(cursor)

    def create_cursor(self, name: str | None = None) -> Any:
        cursor = super().create_cursor()
        cursor.search_path = self.search_path
        if name is None:
            return cursor
        with cursor:
            cursor.enter_schema()
        return super().create_cursor(name)

    def chunked_cursor(self) -> Any:
        """A cursor on the server lasts no longer than its transaction behind a pooler."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()

    def _handle_search_path(self, cursor: Any = None) -> None:
        pass

    def search_path(self) -> str:
        if self.connection is not None:
            _note_visit(self.connection, self.schema_name)
        shared = ("public", self._vector_schema) if self.include_public_schema else ()
        return _path_of(self.schema_name, *shared)


def _note_visit(connection: Any, schema: str) -> None:
    """PostgreSQL caches what it knows of each table for as long as the connection lasts."""
    visited = vars(connection).setdefault("visited", set())
    visited.add(schema)
    if len(visited) > MOST_SCHEMAS:
        # The pool replaces it when it comes back.
        connection._expire_at = 0


@functools.lru_cache(maxsize=1024)
def _path_of(*schemas: str) -> str:
    for schema in schemas:
        tenants._check_schema_name(schema)
    return ", ".join(map(quote_schema_name, dict.fromkeys(schemas)))

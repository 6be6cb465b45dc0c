"""Finds pgvector, which a database's administrator may have put in any schema."""

from typing import Any
from weakref import WeakKeyDictionary

from django.db import NotSupportedError
from psycopg import Connection

_OLDEST = (0, 8)
_SCHEMA = """
    SELECT nspname FROM pg_extension JOIN pg_namespace ON pg_namespace.oid = extnamespace
    WHERE extname = 'vector'
"""
_FITNESS = """
    SELECT coalesce(extversion, default_version), extnamespace::regnamespace::text,
        has_schema_privilege(extnamespace, 'USAGE'), quote_ident(current_user)
    FROM pg_available_extensions LEFT JOIN pg_extension ON extname = name WHERE name = 'vector'
"""

_schemas: WeakKeyDictionary[Connection[Any], str] = WeakKeyDictionary()


def schema_of(connection: Connection[Any]) -> str:
    """Asked once for each connection. Where there is none yet, the migrations add it to public."""
    if connection not in _schemas and (found := connection.execute(_SCHEMA).fetchone()):
        _schemas[connection] = found[0]
    return _schemas.get(connection, "public")


def require_usable(cursor: Any) -> None:
    """PostgreSQL would say only that a type does not exist, and not before the first tenant."""
    cursor.execute(_FITNESS)
    if (found := cursor.fetchone()) is None:
        raise NotSupportedError("This PostgreSQL has no pgvector. Install 0.8 or later.")
    version, schema, may_use, role = found
    if tuple(map(int, version.split(".")[:2])) < _OLDEST:
        raise NotSupportedError(
            f"This PostgreSQL has pgvector {version}. Install 0.8 or later, and if the database "
            "has the extension, run ALTER EXTENSION vector UPDATE."
        )
    if schema is not None and not may_use:
        raise NotSupportedError(
            "pgvector is in a schema that this role may not use. As an administrator, run "
            f"GRANT USAGE ON SCHEMA {schema} TO {role}."
        )

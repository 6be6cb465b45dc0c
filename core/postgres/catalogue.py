"""Finds a schema's tables without reading every other schema's.

`pg_class` has no index by schema, and 250 rows for each tenant. `pg_depend` has one.
"""

from typing import Any

from django.db.backends.postgresql.introspection import TableInfo
from django_tenants.postgresql_backend.introspection import DatabaseSchemaIntrospection


def tables_in(schemas: str) -> str:
    """To follow `oid =`, from SQL for the schemas' oids. It gives views and sequences too."""
    return f"""ANY(ARRAY(
        SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass
        AND refclassid = 'pg_namespace'::regclass AND refobjid = ANY(ARRAY(SELECT {schemas}))
    ))"""


IN_SCHEMA = tables_in("to_regnamespace({schema})::oid")

_ON_THE_PATH = tables_in("oid FROM pg_namespace WHERE nspname = ANY(current_schemas(false))")
_VISIBLE = f"""
    SELECT relname, CASE WHEN relispartition THEN 'p' WHEN relkind IN ('m', 'v') THEN 'v'
        ELSE 't' END, obj_description(oid, 'pg_class')
    FROM pg_class WHERE oid = {_ON_THE_PATH}
        AND relkind IN ('f', 'm', 'p', 'r', 'v') AND pg_table_is_visible(oid)
"""


class Introspection(DatabaseSchemaIntrospection):
    def get_table_list(self, cursor: Any) -> list[TableInfo]:
        """Django asks several times for each tenant that it migrates."""
        cursor.execute(_VISIBLE)
        return [TableInfo(*row) for row in cursor.fetchall()]

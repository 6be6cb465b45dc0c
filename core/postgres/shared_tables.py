"""Our tables in `public`, a schema that other applications may share.

A database's default privileges may open each new table there to other roles. Supabase's open it
to anyone who calls its REST API, who could then read the people's rows or add an operator's key.
"""

import logging
from collections.abc import Collection
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db.backends.postgresql.schema import DatabaseSchemaEditor
from django.db.models import Model

logger = logging.getLogger(__name__)

# An identity column's sequence has grants of its own, and depends on its table.
_GRANTS = """
    WITH tables AS (
        SELECT oid FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relname = ANY(%s)
    )
    SELECT DISTINCT oid::regclass::text,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(relacl)
    WHERE grantee <> relowner AND pg_has_role(relowner, 'USAGE') AND (
        oid IN (TABLE tables) OR relkind = 'S' AND oid IN (
            SELECT objid FROM pg_depend
            WHERE classid = 'pg_class'::regclass AND refobjid IN (TABLE tables)
        )
    )
"""


def names() -> set[str]:
    shared = (app for app in apps.get_app_configs() if app.name not in settings.TENANT_APPS)
    models = (model for app in shared for model in app.get_models(include_auto_created=True))
    return {"django_migrations", *(model._meta.db_table for model in models)}


def close_all(cursor: Any) -> None:
    if roles := _close(cursor, names()):
        logger.warning("Took back the grants on Fleetlore's tables from %s.", ", ".join(roles))


class ClosingSchemaEditor(DatabaseSchemaEditor):
    """Closes a table in the transaction that makes it, so that it is never open."""

    def create_model(self, model: type[Model]) -> None:
        super().create_model(model)
        if self.connection.schema_name == "public" and not self.collect_sql:  # type: ignore[attr-defined]
            with self.connection.cursor() as cursor:
                _close(cursor, [model._meta.db_table])


def _close(cursor: Any, tables: Collection[str]) -> list[str]:
    """Leaves them to their owner, and returns the roles that have lost a grant."""
    cursor.execute(_GRANTS, [list(tables)])
    if grants := cursor.fetchall():
        cursor.execute(";".join(f"REVOKE ALL ON {on} FROM {role} CASCADE" for on, role in grants))
    return sorted({role for _, role in grants})

"""What the database really holds, whatever today's models say."""

from collections.abc import Collection

from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import QuerySet
from django_tenants.utils import schema_context, tenant_context

from core.actor import Actor
from core.errors import Conflict, NotFound
from core.postgres.catalogue import IN_SCHEMA
from core.sql import sql
from tenants.models import Tenant
from tenants.services import all_tenants

_TABLES = f"""
    SELECT relname, array_agg(attname::text ORDER BY attnum)
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE pg_class.oid = {IN_SCHEMA} AND relkind = 'r'
        AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
        AND relname <> 'django_migrations'
    GROUP BY relname ORDER BY relname
"""


def quoted(*names: str) -> str:
    return ".".join('"{}"'.format(name.replace('"', '""')) for name in names)


def named(prefix: str) -> list[str]:
    found = "SELECT nspname FROM pg_namespace WHERE starts_with(nspname, {prefix}) ORDER BY 1"
    return [name for (name,) in sql(found, prefix=prefix).rows()]


def tables(schema: str) -> dict[str, list[str]]:
    """Each with its columns. There are none if there is no such schema."""
    return dict(sql(_TABLES, schema=quoted(schema)).rows())


def migrations(schema: str) -> set[str]:
    table = quoted(schema, "django_migrations")
    if not sql("SELECT to_regclass({table})", table=table).rows()[0][0]:
        return set()
    return {name for (name,) in sql(f"SELECT app || '.' || name FROM {table}").rows()}


def known_migrations() -> set[str]:
    return {".".join(key) for key in MigrationLoader(None).graph.nodes}


def migrate(schema: str, slug: str, only: Collection[str] | None = None) -> None:
    """Brings a tenant's schema up to date, or only as far as the named migrations take it."""
    with schema_context(schema):
        # Or the public schema's record would be found, and nothing applied.
        connection.set_schema(schema, include_public=False)  # type: ignore[attr-defined]
        MigrationRecorder(connection).ensure_schema()
    # The slug is a part of every keyed digest.
    with tenant_context(Tenant(schema_name=schema, slug=slug)):
        executor = MigrationExecutor(connection)
        latest = executor.loader.graph.leaf_nodes()
        due = [m for m, _ in executor.migration_plan(latest) if only is None or str(m) in only]
        # Those of shared apps change nothing here, yet working through them doubles the time.
        for shared in (m for m in due if m.app_label not in settings.TENANT_APPS):
            executor.record_migration(shared)  # type: ignore[call-arg, arg-type]
        if own := [(m, False) for m in due if m.app_label in settings.TENANT_APPS]:
            MigrationExecutor(connection).migrate(latest, own)


def require_a_server() -> None:
    if Tenant._meta.db_table not in tables("public"):
        raise NotFound("No server has used this database. Check DATABASE_URL and --data-dir.")


def chosen_tenants(actor: Actor, tenant_id: str | None) -> QuerySet[Tenant]:
    """The named one, or else all."""
    require_a_server()
    if known_migrations() - migrations("public"):
        raise Conflict("The database is an older version's. Start the server, which migrates it.")
    tenants = all_tenants(actor=actor)
    if tenant_id is not None and not (tenants := tenants.filter(slug=tenant_id)):
        raise NotFound(f"There is no tenant {tenant_id!r}.")
    return tenants


def require_schema(tenant_id: str, schema: str) -> None:
    if not tables(schema):
        raise Conflict(
            f"Tenant {tenant_id} has lost its schema. Restore it, or name another with --tenant."
        )

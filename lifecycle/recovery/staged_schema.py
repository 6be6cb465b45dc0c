"""Loads a tenant into a schema that nothing serves from, beside the one that it will replace."""

from django.db import connection, transaction
from django_tenants.utils import schema_context

from core.errors import Conflict
from core.ids import new_id
from core.maintenance import SIDE_PREFIX, execute
from core.postgres.catalogue import IN_SCHEMA
from core.sql import Sql, sql
from lifecycle.recovery import progress, schemas
from lifecycle.recovery.archive import Backup, SavedTenant
from lifecycle.recovery.schemas import quoted
from memory.indexing import spaces
from memory.models import Embedding
from tenants.models import Tenant, VectorSpace

PREFIX = "restoring_"

_SERIALS = f"""
    SELECT relname, attname FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE pg_class.oid = {IN_SCHEMA} AND relkind = 'r' AND attidentity <> ''
"""
_CONTINUE = "SELECT setval(pg_get_serial_sequence({table}, {column}), {highest})"


def load(backup: Backup, saved: SavedTenant) -> str:
    """The rows go into tables of the shape that they had, which are then migrated."""
    schema = PREFIX + new_id().hex
    with transaction.atomic():
        execute(f"CREATE SCHEMA {schema}")
        schemas.migrate(schema, saved.tenant_id, only=saved.migrations)
    _require_same_columns(saved, schemas.tables(schema))

    size = sum(backup.manifest.members[saved.member(table)].size for table in saved.tables)
    # Foreign keys are checked at the commit, so the tables may come in any order.
    with progress.bar(f"Loading {saved.tenant_id}", size, "B") as bar, transaction.atomic():
        for table, columns in saved.tables.items():
            target = f"{quoted(schema, table)} ({', '.join(map(quoted, columns))})"
            with (
                connection.wrap_database_errors,
                connection.cursor() as cursor,
                cursor.copy(f"COPY {target} FROM STDIN") as copy,
            ):
                for block in backup.blocks(saved.member(table)):
                    copy.write(block)
                    bar.update(len(block))
        _continue_serial_numbers(schema)
    schemas.migrate(schema, saved.tenant_id)
    return schema


def _require_same_columns(saved: SavedTenant, made: dict[str, list[str]]) -> None:
    for table, columns in saved.tables.items():
        if strays := set(columns) - set(made.get(table, ())):
            raise Conflict(
                f"Tenant {saved.tenant_id} had {table}.{min(strays)}, which no migration makes."
            )


def _continue_serial_numbers(schema: str) -> None:
    for table, column in sql(_SERIALS, schema=schema).rows():
        name = quoted(schema, table)
        highest = Sql(f"(SELECT max({quoted(column)}) FROM {name})")
        sql(_CONTINUE, table=name, column=column, highest=highest).rows()


def index(schema: str, saved_space_id: int, space: VectorSpace) -> None:
    """Keeps the vectors that the tenant was searched by, under this server's number for them."""
    with schema_context(schema):
        Embedding.objects.exclude(space=saved_space_id).delete()
        Embedding.objects.exclude(space=space.id).update(space=space.id)
    if space.survey is not None:
        spaces.from_row(space).create_index(Tenant(schema_name=schema))
    execute(f"ANALYZE {', '.join(quoted(schema, table) for table in schemas.tables(schema))}")


def unfinished() -> list[str]:
    return [*schemas.named(PREFIX), *schemas.named(SIDE_PREFIX)]


def clear() -> None:
    """Also of what a killed restore or compaction has left. Call it only in your turn."""
    for schema in unfinished():
        execute(f"DROP SCHEMA {quoted(schema)} CASCADE")

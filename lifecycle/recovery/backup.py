"""Copies the database as it was at one moment. It holds up no request."""

from collections.abc import Callable, Iterator
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from django_tenants.utils import schema_context

from audit import services as audit
from core import maintenance
from core.actor import Actor
from core.errors import Conflict, NotFound
from core.ids import new_id
from core.postgres.catalogue import IN_SCHEMA
from core.sql import sql
from lifecycle.erasure import registry
from lifecycle.recovery import archive, progress, schemas, shared_rows
from lifecycle.recovery.archive import Manifest, SavedTenant, Writer
from lifecycle.recovery.schemas import quoted
from memory.models import Erasure
from tenants.services import all_tenants

_BLOCK_BYTES = 1 << 18
_EXACT_TEXT = "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3"
_ESTIMATE = f"""
    SELECT coalesce(sum(reltuples), 0)::bigint FROM pg_class
    WHERE pg_class.oid = {IN_SCHEMA} AND relkind = 'r' AND reltuples > 0
"""


def back_up(*, actor: Actor, path: Path, tenant_id: str | None = None) -> Manifest:
    """It also works on a database that this version has yet to migrate."""
    actor.require_operator()
    schemas.require_a_server()
    registry.ensure()
    with progress.in_turn():
        with archive.writing(path) as writer:
            with maintenance.snapshot():
                manifest = _copy_all(actor, writer, tenant_id)
            _require_same_shape(manifest)
            writer.finish(manifest)
        for saved in manifest.tenants:
            with schema_context(saved.schema_name), transaction.atomic():
                audit.record(actor, "create", "backup", manifest.id, as_of=manifest.created_at)
    return manifest


def _copy_all(actor: Actor, writer: Writer, tenant_id: str | None) -> Manifest:
    maintenance.execute(_EXACT_TEXT)
    created_at = timezone.now()
    chosen = all_tenants(actor=actor).values_list("pk", "slug", "schema_name")
    if tenant_id is not None and not (chosen := chosen.filter(slug=tenant_id)):
        raise NotFound(f"There is no tenant {tenant_id!r}.")
    shared = schemas.tables("public")
    if tenant_id is None:
        shared_rows.save_server(writer, shared)
    tenants = []
    for pk, slug, schema in chosen:
        with transaction.atomic():
            tenants.append(_copy_schema(writer, slug, schema))
            # That frees its tables' locks, of which many tenants have more than PostgreSQL holds.
            transaction.set_rollback(True)
        shared_rows.save_tenant(writer, shared, tenants[-1], pk)
    return Manifest(
        id=new_id(),
        created_at=created_at,
        version=settings.VERSION,
        is_whole_server=tenant_id is None,
        secret_key=archive.key_fingerprint(),
        registry=registry.identity(),
        migrations=sorted(schemas.migrations("public")),
        tenants=tenants,
        members=writer.members,
    )


def _copy_schema(writer: Writer, slug: str, schema: str) -> SavedTenant:
    schemas.require_schema(slug, schema)
    tables = schemas.tables(schema)
    with schema_context(schema):
        has_erasures = Erasure._meta.db_table in tables
        erasures = list(Erasure.objects.values_list("id", flat=True)) if has_erasures else []
    saved = SavedTenant(
        tenant_id=slug,
        schema_name=schema,
        migrations=sorted(schemas.migrations(schema)),
        tables=tables,
        erasures=erasures,
        registry_head=next(reversed(registry.signatures(schema)), None),
    )
    ((estimate,),) = sql(_ESTIMATE, schema=quoted(schema)).rows()
    with progress.bar(f"Copying {slug}", estimate, " rows") as bar:
        for table, columns in tables.items():
            writer.add(saved.member(table), _blocks(quoted(schema, table), columns, bar.update))
        bar.total = bar.n
    return saved


def _blocks(table: str, columns: list[str], count: Callable[[int], object]) -> Iterator[bytes]:
    statement = f"COPY {table} ({', '.join(map(quoted, columns))}) TO STDOUT"
    block = bytearray()
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(statement) as copy,
    ):
        for row in copy:
            block += row
            if len(block) >= _BLOCK_BYTES:
                count(block.count(b"\n"))
                yield bytes(block)
                block.clear()
    count(block.count(b"\n"))
    yield bytes(block)


def _require_same_shape(manifest: Manifest) -> None:
    """To an earlier snapshot, a table that a migration has rewritten looks empty."""
    applied = {saved.schema_name: saved.migrations for saved in manifest.tenants}
    for schema, names in (applied | {"public": manifest.migrations}).items():
        if schemas.migrations(schema) != set(names):
            raise Conflict("The database was migrated during the backup. Run it again.")

"""PostgreSQL only marks a deleted row. This writes the tables anew, with none of their bytes."""

import time
from dataclasses import dataclass, field, replace

from django.db import connection, transaction
from django_tenants.utils import tenant_context

from audit import services as audit
from core.actor import Actor
from core.errors import Conflict
from core.maintenance import execute
from core.postgres import shared_tables
from core.sql import sql
from lifecycle.erasure.replay import catch_up
from lifecycle.recovery import live_copy, progress, schemas, staged_schema
from lifecycle.recovery.brief_locks import vacuum_in_full
from lifecycle.recovery.schemas import quoted
from tenants.holds import is_on_hold

PATIENCE_SECONDS = 60
SMALL_BYTES = 1_000_000
"""Up to this size, with its indexes, a table is rewritten in place."""

_POLL_SECONDS = 0.1
_CAN_CLEAR_STATISTICS = 180000
# A rewrite keeps every deleted row that one of these may still ask for.
_STILL_LOOKING_BACK = """
    WITH holders (name, xid) AS (
        SELECT 'the session with process id ' || pid, unnest(ARRAY[backend_xmin, backend_xid])
        FROM pg_stat_activity
        WHERE pid <> pg_backend_pid() AND (datname = current_database() OR datname IS NULL)
            AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
        UNION ALL SELECT 'the replication slot ' || slot_name, xmin FROM pg_replication_slots
        UNION ALL SELECT 'the prepared transaction ' || gid, transaction FROM pg_prepared_xacts
    ) SELECT name FROM holders WHERE age(xid) >= age({moment}::xid8::xid)
"""
_CLEAR_STATISTICS = """
    SELECT pg_clear_attribute_stats(schemaname, tablename, attname, inherited)
    FROM pg_stats WHERE schemaname = {schema} AND tablename = {table}
"""
_UNCHECKED_KEYS = """
    SELECT conrelid::regclass::text, quote_ident(conname) FROM pg_constraint
    WHERE contype = 'f' AND NOT convalidated
        AND oid IN (SELECT tgconstraint FROM pg_trigger WHERE tgrelid = {table}::regclass)
"""
_MAY = """
    SELECT pg_has_role('pg_checkpoint', 'USAGE'), pg_has_role(datdba, 'USAGE')
    FROM pg_database WHERE datname = current_database()
"""


@dataclass
class Compacted:
    bytes_before: int
    bytes_after: int = 0
    warnings: list[str] = field(default_factory=list)


def compact(*, actor: Actor, tenant_id: str | None) -> Compacted:
    """The shared tables are rewritten in any case, since they hold key labels and jobs."""
    with progress.in_turn():
        tenants = list(schemas.chosen_tenants(actor, tenant_id))
        outcome = Compacted(_size())
        staged_schema.clear()
        for tenant in tenants:
            schemas.require_schema(tenant.slug, tenant.schema_name)
            with tenant_context(tenant):
                catch_up(replace(actor, tenant_id=tenant.slug))

        _outwait_older_transactions()
        owners = {tenant.schema_name: tenant for tenant in tenants}
        # Another application's tables may be in public too, and a rewrite would lock them.
        ours = shared_tables.names()
        tables = [("public", table) for table in schemas.tables("public") if table in ours]
        tables += [(schema, table) for schema in owners for table in schemas.tables(schema)]
        held = set()
        with progress.bar("Rewriting", len(tables), " tables") as bar:
            for schema, table in tables:
                if schema in owners and is_on_hold(owners[schema]):
                    held.add(owners[schema])
                else:
                    outcome.warnings += _rewrite(schema, table)
                bar.update()

        ((may_checkpoint, owns_database),) = sql(_MAY).rows()
        if owns_database:
            _outwait_older_transactions()
            vacuum_in_full("pg_catalog.pg_statistic", "FULL")
        else:
            outcome.warnings.append(
                "The planner's old samples may remain in its files. As the database's owner, run "
                "VACUUM FULL pg_statistic."
            )
        if may_checkpoint:
            execute("CHECKPOINT")
        for tenant in tenants:
            if tenant in held:
                outcome.warnings.append(f"Tenant {tenant} is under a legal hold: not compacted.")
                continue
            with tenant_context(tenant), transaction.atomic():
                audit.record(actor, "compact", "tenant", tenant.slug)
        outcome.bytes_after = _size()
    return outcome


def _rewrite(schema: str, name: str) -> list[str]:
    """Returns its warnings."""
    table = quoted(schema, name)
    is_large = sql("SELECT pg_total_relation_size({t})", t=table).rows()[0][0] > SMALL_BYTES
    is_copied = is_large and live_copy.is_possible(schema, name)
    if is_copied:
        live_copy.replace(schema, name, _outwait_older_transactions)
    else:
        # Statistics quote sample values, and ANALYZE leaves those of a table that is now empty.
        if connection.pg_version >= _CAN_CLEAR_STATISTICS and _is_empty(table):  # type: ignore[attr-defined]
            sql(_CLEAR_STATISTICS, schema=schema, table=name).rows()
        vacuum_in_full(table)
    for on, key in sql(_UNCHECKED_KEYS, table=table).rows():
        execute(f"ALTER TABLE {on} VALIDATE CONSTRAINT {key}")
    if is_large and not is_copied:
        return [
            f"Requests waited for {table}: it has grants, views or the like, which a copy lacks."
        ]
    return []


def _is_empty(table: str) -> bool:
    return not sql(f"SELECT 1 FROM {table} LIMIT 1").rows()


def _outwait_older_transactions() -> None:
    ((moment,),) = sql("SELECT pg_current_xact_id()::text").rows()
    deadline = time.monotonic() + PATIENCE_SECONDS
    while holders := sql(_STILL_LOOKING_BACK, moment=moment).rows():
        if time.monotonic() > deadline:
            raise Conflict(
                f"PostgreSQL keeps deleted rows for {holders[0][0]}. "
                "Let that end, and compact again."
            )
        time.sleep(_POLL_SECONDS)


def _size() -> int:
    return int(sql("SELECT pg_database_size(current_database())").rows()[0][0])

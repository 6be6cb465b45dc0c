"""Writes a table anew while it is in use: a copy is filled beside it, and then takes its place.

A trigger repeats each change in the copy, in the writer's own transaction. So the two are alike to
every snapshot that is taken once the copy is full. Until the swap commits, the table is untouched:
what a killed run leaves is one schema, and dropping that removes the trigger too.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from django.db import connection

from core import maintenance
from core.errors import Conflict
from core.maintenance import execute
from core.postgres import shared_tables
from core.sql import sql
from lifecycle.recovery import schemas
from lifecycle.recovery.brief_locks import briefly
from lifecycle.recovery.schemas import quoted

_BATCH_SECONDS = 0.1
_FIRST_BATCH_PAGES = 8

# What an administrator may have added, and a copy would lose.
_IS_AS_WE_MADE_IT = """
    SELECT relowner = to_regrole(quote_ident(current_user))
        AND NOT relrowsecurity AND relreplident = 'd' AND reltablespace = 0
        AND NOT EXISTS (SELECT FROM aclexplode(relacl) WHERE grantee <> relowner)
        AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attacl IS NOT NULL)
        AND NOT EXISTS (SELECT FROM pg_publication_tables
            WHERE schemaname = {schema} AND tablename = relname)
        AND NOT EXISTS (SELECT FROM pg_depend
            WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid
                AND classid IN ('pg_rewrite'::regclass, 'pg_policy'::regclass))
        AND EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')
        AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid
            AND (contype = 'x' OR contype IN ('p', 'u') AND condeferrable))
    FROM pg_class c WHERE oid = {table}::regclass
"""
_STORAGE = """
    SELECT relpersistence = 'u', array_to_string(reloptions, ', '), relfilenode, ARRAY(
        SELECT (attname, atttypid, atttypmod, attnotnull, pg_get_expr(adbin, adrelid))::text
        FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum
    ) || ARRAY(
        SELECT pg_get_constraintdef(oid) FROM pg_constraint
        WHERE conrelid = c.oid AND contype = 'c' ORDER BY conname
    ) FROM pg_class c WHERE oid = {table}::regclass
"""
_KEY = """
    SELECT quote_ident(conname), ARRAY(
        SELECT quote_ident(attname) FROM unnest(conkey) WITH ORDINALITY key (attnum, place)
        JOIN pg_attribute USING (attnum) WHERE attrelid = conrelid ORDER BY place
    ) FROM pg_constraint WHERE conrelid = {table}::regclass AND contype = 'p'
"""
_INDEXES = """
    SELECT quote_ident(relname), indisunique, substring(pg_get_indexdef(c.oid) FROM ' USING .*'),
        EXISTS (SELECT FROM pg_constraint
            WHERE conrelid = indrelid AND conindid = c.oid AND contype = 'u')
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid
    WHERE indrelid = {table}::regclass AND indisvalid AND NOT indisprimary ORDER BY relname
"""
_FOREIGN_KEYS = """
    SELECT conrelid::regclass::text, confrelid::regclass::text, quote_ident(conname),
        replace(pg_get_constraintdef(oid), ' NOT VALID', '')
    FROM pg_constraint WHERE contype = 'f'
        AND oid IN (SELECT tgconstraint FROM pg_trigger WHERE tgrelid = {table}::regclass)
    ORDER BY 1, 3
"""
_TRIGGERS = """
    SELECT quote_ident(tgname), pg_get_triggerdef(oid), CASE tgenabled WHEN 'O' THEN 'ENABLE'
        WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'DISABLE' END
    FROM pg_trigger
    WHERE tgrelid = {table}::regclass AND NOT tgisinternal AND tgname <> 'mirror' ORDER BY 1
"""
_CONTINUE_SERIALS = """
    SELECT setval(pg_get_serial_sequence({copy}, attname),
        nextval(pg_get_serial_sequence({table}, attname)), false)
    FROM pg_attribute WHERE attrelid = {table}::regclass AND attidentity <> '' AND NOT attisdropped
"""
_PAGES = "SELECT pg_relation_size({table}) / current_setting('block_size')::int"
# No write may fail for the copy's sake, as it would after a migration. The copy is given up then.
# An older snapshot may not see the row that it should delete there.
_MIRROR = """
    CREATE TABLE {side}.spoiled ();
    CREATE FUNCTION {side}.mirror() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
    SET search_path = pg_catalog AS $$ BEGIN
        IF TG_OP <> 'INSERT' THEN
            DELETE FROM {copy} copied WHERE ({copied_key}) = ({old_key});
            IF NOT FOUND AND current_setting('transaction_isolation') <> 'read committed' THEN
                INSERT INTO {side}.spoiled DEFAULT VALUES;
            END IF;
        END IF;
        IF TG_OP <> 'DELETE' THEN
            INSERT INTO {copy} ({columns}) OVERRIDING SYSTEM VALUE VALUES ({new_row});
        END IF;
        RETURN NULL;
    EXCEPTION WHEN OTHERS THEN
        INSERT INTO {side}.spoiled DEFAULT VALUES;
        RETURN NULL;
    END $$;
    CREATE TRIGGER mirror AFTER INSERT OR UPDATE OR DELETE ON {table}
    FOR EACH ROW EXECUTE FUNCTION {side}.mirror();
    ALTER TABLE {table} ENABLE ALWAYS TRIGGER mirror
"""
_FILL = """
    SET LOCAL synchronous_commit = off;
    INSERT INTO {copy} ({columns}) OVERRIDING SYSTEM VALUE SELECT {columns} FROM {table}
    WHERE ctid >= '({first},0)' AND ctid < '({end},0)' ON CONFLICT DO NOTHING
"""


class _Shape(NamedTuple):
    storage: list[Any]
    key: list[Any]
    indexes: list[Any]
    foreign_keys: list[Any]
    triggers: list[Any]

    @classmethod
    def of(cls, table: str) -> "_Shape":
        parts = (_STORAGE, _KEY, _INDEXES, _FOREIGN_KEYS, _TRIGGERS)
        return cls(*(sql(part, table=table).rows() for part in parts))


def is_possible(schema: str, name: str) -> bool:
    return bool(sql(_IS_AS_WE_MADE_IT, schema=schema, table=quoted(schema, name)).rows()[0][0])


def replace(schema: str, name: str, outwait_older_transactions: Callable[[], None]) -> None:
    """Its foreign keys hold for new rows throughout, but come back marked as not yet checked."""
    side = quoted(maintenance.SIDE_PREFIX + schema)
    table = quoted(schema, name)
    shape = _Shape.of(table)
    columns = [quoted(column) for column in schemas.tables(schema)[name]]
    copy = _Copy(schema, table, side, f"{side}.{quoted(name)}", columns, shape)
    try:
        briefly([table], "SHARE ROW EXCLUSIVE", copy.begin)
        copy.fill()
        copy.index()
        outwait_older_transactions()
        related = [end for key in shape.foreign_keys for end in key[:2]]
        briefly([table, copy.name, *related], "ACCESS EXCLUSIVE", copy.swap)
    except BaseException:
        if connection.is_usable():
            briefly([table], "ACCESS EXCLUSIVE", copy.discard)
        raise


@dataclass
class _Copy:
    schema: str
    table: str
    side: str
    name: str
    columns: list[str]
    shape: _Shape

    def begin(self) -> None:
        ((is_unlogged, options, *_),), ((key_name, key),) = self.shape.storage, self.shape.key
        kind = "UNLOGGED TABLE" if is_unlogged else "TABLE"
        execute(
            f"CREATE SCHEMA {self.side}; CREATE {kind} {self.name} ("
            f"LIKE {self.table} INCLUDING ALL EXCLUDING INDEXES, "
            f"CONSTRAINT {key_name} PRIMARY KEY ({', '.join(key)}))"
            + (f" WITH ({options})" if options else "")
        )
        mirror = _MIRROR.format(
            side=self.side,
            table=self.table,
            copy=self.name,
            copied_key=", ".join(f"copied.{column}" for column in key),
            old_key=", ".join(f"OLD.{column}" for column in key),
            columns=", ".join(self.columns),
            new_row=", ".join(f"NEW.{column}" for column in self.columns),
        )
        execute(mirror)

    def fill(self) -> None:
        """Writers wait for each batch, so that none changes a row while it is on its way."""
        ((pages,),) = sql(_PAGES, table=self.table).rows()
        first, size = 0, _FIRST_BATCH_PAGES
        while first < pages:
            seconds = briefly([self.table], "SHARE", partial(self._fill_pages, first, first + size))
            first += size
            size = max(1, min(2 * size, int(size * _BATCH_SECONDS / seconds)))
            # Or a request that makes several transactions would wait once for each.
            time.sleep(seconds / 4)

    def _fill_pages(self, first: int, end: int) -> None:
        names = {"copy": self.name, "table": self.table, "columns": ", ".join(self.columns)}
        execute(_FILL.format(**names, first=first, end=end))

    def index(self) -> None:
        for name, is_unique, method, _ in self.shape.indexes:
            kind = "UNIQUE INDEX" if is_unique else "INDEX"
            execute(f"CREATE {kind} CONCURRENTLY {name} ON {self.name}{method}")
        execute(f"ANALYZE {self.name}")

    def swap(self) -> None:
        is_spoiled = sql(f"SELECT 1 FROM {self.side}.spoiled LIMIT 1").rows()
        if is_spoiled or _Shape.of(self.table) != self.shape:
            raise Conflict(f"{self.table} was altered while it was being copied. Compact again.")
        sql(_CONTINUE_SERIALS, table=self.table, copy=self.name).rows()
        keys = self.shape.foreign_keys
        steps = [f"ALTER TABLE {on} DROP CONSTRAINT {name}" for on, _, name, _ in keys]
        steps.append(f"DROP TABLE {self.table}")
        steps.append(f"ALTER TABLE {self.name} SET SCHEMA {quoted(self.schema)}")
        steps += [
            f"ALTER TABLE {self.table} ADD CONSTRAINT {name} UNIQUE USING INDEX {name}"
            for name, _, _, is_constraint in self.shape.indexes
            if is_constraint
        ]
        steps += [
            f"ALTER TABLE {on} ADD CONSTRAINT {name} {key} NOT VALID" for on, _, name, key in keys
        ]
        for name, definition, state in self.shape.triggers:
            steps += [definition, f"ALTER TABLE {self.table} {state} TRIGGER {name}"]
        execute(";".join(steps))
        if self.schema == "public":
            with connection.cursor() as cursor:
                shared_tables.close_all(cursor)
        self.discard()

    def discard(self) -> None:
        execute(f"DROP SCHEMA IF EXISTS {self.side} CASCADE")

"""Tells a process which rows have changed since it last asked, so that it can keep a copy of them.

Triggers note each change in its own transaction, so no path can forget to. A reader remembers a
PostgreSQL snapshot, and asks for the transactions that it could not see. Unlike a counter, that
makes no writer wait for another, and cannot miss one that commits late.
"""

import time
from typing import NamedTuple

from django.db import connection

from core.models import TouchHorizon
from core.prepared import run_prepared
from core.sql import sql

_KEPT_SECONDS = 300

# A database that is restored or restarted as a whole may count its transactions anew.
_STAMP = """concat(
    era, horizon.tableoid, extract(epoch FROM pg_postmaster_start_time()),
    ' ', pg_current_snapshot()
)"""
STAMP = f"(SELECT {_STAMP} FROM public.core_touchhorizon horizon)"
"""For any statement to select. While it is that of a `Position`, nothing has been committed."""

_SINCE = f"""
    SELECT {_STAMP}, horizon.xid, touch.xid, schema, kind, ids
    FROM public.core_touchhorizon horizon LEFT JOIN public.core_touch touch
    ON touch.xid >= {{next}} OR touch.xid = ANY({{running}}::bigint[])
"""
_EVERYTHING = """
    INSERT INTO public.core_touch (xid, schema, kind)
    VALUES (pg_current_xact_id()::text::bigint, %s, 'all')
"""
_TRIM = """
    WITH moved AS (
        UPDATE public.core_touchhorizon SET xid = next_xid, moved_at = now(),
            next_xid = pg_snapshot_xmin(pg_current_snapshot())::text::bigint
        WHERE moved_at < now() - make_interval(secs => %s) RETURNING xid
    ) DELETE FROM public.core_touch WHERE xid < (TABLE moved)
"""

_trimmed_at = -float(_KEPT_SECONDS)


class Touched(NamedTuple):
    xid: int
    schema: str
    kind: str
    ids: bytes | None


class Position(NamedTuple):
    """What a reader has been told of: all transactions before `next`, but for those `running`."""

    stamp: str
    era: str
    next: int
    running: frozenset[int]

    def knows(self, xid: int) -> bool:
        return xid < self.next and xid not in self.running

    def is_after(self, other: "Position") -> bool:
        return (self.next, -len(self.running)) > (other.next, -len(other.running))


class News(NamedTuple):
    position: Position | None
    """None until someone calls `begin`."""
    touched: list[Touched]
    is_complete: bool
    """Or else anything may have changed."""


def begin() -> None:
    TouchHorizon.objects.bulk_create([TouchHorizon()], ignore_conflicts=True)


def since(known: Position | None) -> News:
    """Call it outside a transaction, whose own changes may yet be rolled back."""
    _, era, following, running = known or ("", "", 2**62, frozenset())
    rows = run_prepared(sql(_SINCE, next=following, running=f"{{{','.join(map(str, running))}}}"))
    if not rows:
        return News(None, [], is_complete=False)
    stamp, horizon = rows[0][:2]
    era_now, snapshot = stamp.split()
    _, unseen, listed = snapshot.split(":")
    unfinished = frozenset(map(int, filter(None, listed.split(","))))
    position = Position(stamp, era_now, int(unseen), unfinished)
    touched = [Touched(*row[2:]) for row in rows if row[2] is not None]
    return News(position, touched, era == era_now and min([following, *running]) >= horizon)


def note_everything(schema: str) -> None:
    """For what no trigger sees: a schema that is dropped or replaced."""
    with connection.cursor() as cursor:
        cursor.execute(_EVERYTHING, [schema])


def trim() -> None:
    global _trimmed_at
    if time.monotonic() > _trimmed_at + _KEPT_SECONDS / 5:
        _trimmed_at = time.monotonic()
        begin()
        with connection.cursor() as cursor:
            cursor.execute(_TRIM, [_KEPT_SECONDS])

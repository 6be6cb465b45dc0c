"""Works the keyword index out again from the memories, and compares or mends it. Writes go on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from django.db import connection, transaction

from core import maintenance
from core.sql import columns, sql
from core.tenancy import current_tenant
from lifecycle.recovery import progress
from memory.in_service import (
    is_indexed,
)
from memory.indexing.keywords import KeywordChanges
from memory.indexing.traits import INDEXED_FIELDS
from memory.models import Memory, Remnant
from memory.writing.chunking import index_keywords

_AT_ONCE = 200
_EXPECTED = """
    CREATE TEMPORARY TABLE expected (term text COLLATE "C", impact smallint, memory_id uuid)
    ON COMMIT DROP
"""
_MISSING = """
    SELECT coalesce(parent_id, id), count(*) FROM expected JOIN memory_memory ON id = memory_id
    WHERE NOT EXISTS (
        SELECT FROM memory_posting p
        WHERE (p.term, p.impact, p.memory_id) = (expected.term, expected.impact, expected.memory_id)
    ) GROUP BY 1
"""
_EXTRA = """
    FROM memory_posting p WHERE NOT EXISTS (
        SELECT FROM expected e
        WHERE (e.term, e.impact, e.memory_id) = (p.term, p.impact, p.memory_id)
    )
"""
_ADD_MISSING = """
    INSERT INTO memory_posting (term, impact, memory_id)
    SELECT * FROM unnest(%s::text[], %s::smallint[], %s::uuid[]) ON CONFLICT DO NOTHING
"""


@dataclass
class KeywordDrift:
    stale: set[UUID] = field(default_factory=set)
    """Memories whose stored terms or traits are not what their text gives."""
    missing: dict[UUID, int] = field(default_factory=dict)
    """How many postings each memory lacks."""
    extra: int = 0
    counts: KeywordChanges = field(default_factory=KeywordChanges)
    """What would put the term counts right."""

    def totals(self) -> dict[str, int]:
        return {
            "memories with stale terms": len(self.stale),
            "missing postings": sum(self.missing.values()),
            "extra postings": self.extra,
            "wrong term counts": len(self.counts.changed_counts()),
        }


def compare() -> dict[str, int]:
    with _surveyed() as drift:
        return drift.totals()


def mend() -> dict[str, int]:
    """Gives what was wrong."""
    found = None
    while True:
        with _surveyed() as drift:
            if drift.extra and not drift.stale:
                maintenance.execute(f"DELETE {_EXTRA}")
        found = found or drift.totals()
        ids = sorted(drift.stale | drift.missing.keys())
        for start in range(0, len(ids), _AT_ONCE):
            _reindex(ids[start : start + _AT_ONCE])
        # Writers subtract a memory's stored terms. Only if those were right does a difference
        # from the snapshot still hold, whatever has been written since.
        if not drift.stale:
            with transaction.atomic():
                drift.counts.save()
            return found


@contextmanager
def _surveyed() -> Iterator[KeywordDrift]:
    drift = KeywordDrift()
    wholes = Memory.objects.filter(parent=None).order_by("id")
    with maintenance.snapshot():
        maintenance.execute(_EXPECTED)
        with progress.bar(f"Reading {current_tenant()}", wholes.count(), " memories") as bar:
            batch = list(wholes[:_AT_ONCE])
            while batch:
                drift.stale |= {stale.whole_id for stale in _work_out(drift.counts, batch)}
                _expect(drift.counts)
                bar.update(len(batch))
                batch = list(wholes.filter(id__gt=batch[-1].id)[:_AT_ONCE])
        # These stay in the index until their erasure's purge takes them out.
        for passage in Remnant.objects.values_list("passage", flat=True).iterator():
            drift.counts.keep(Memory(**passage | {"id": UUID(passage["id"])}))
        _expect(drift.counts)
        maintenance.execute("ANALYZE expected")
        drift.counts.subtract_stored_counts()
        drift.missing = dict(sql(_MISSING).rows())
        ((drift.extra,),) = sql(f"SELECT count(*) {_EXTRA}").rows()
        yield drift


def _expect(changes: KeywordChanges) -> None:
    with connection.cursor() as cursor, cursor.copy("COPY expected FROM STDIN") as copy:
        for posting in changes.take_added():
            copy.write_row(posting)


def _work_out(changes: KeywordChanges, wholes: Sequence[Memory]) -> list[Memory]:
    """Gives the rows whose stored fields were different, set right but not saved."""
    chunks = defaultdict(list)
    for chunk in Memory.objects.filter(parent__in=[whole.id for whole in wholes]).order_by("id"):
        chunks[chunk.parent_id].append(chunk)
    stale = []
    for whole in wholes:
        rows = [whole, *chunks[whole.id]]
        stored = list(map(_indexed, rows))
        for row in rows:
            row.terms, row.term_total = None, 0
        if is_indexed(whole):
            index_keywords(changes, whole, chunks[whole.id])
        stale += [row for row, before in zip(rows, stored, strict=True) if _indexed(row) != before]
    return stale


def _indexed(row: Memory) -> list[object]:
    return [getattr(row, name) for name in INDEXED_FIELDS]


@transaction.atomic
def _reindex(ids: list[UUID]) -> None:
    locked = Memory.objects.filter(id__in=ids).order_by("id").select_for_update(no_key=True)
    changes = KeywordChanges()
    for row in _work_out(changes, list(locked)):
        row.save(update_fields=INDEXED_FIELDS)
    if postings := changes.take_added():
        with connection.cursor() as cursor:
            cursor.execute(_ADD_MISSING, columns(postings))

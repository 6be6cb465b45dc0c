"""Makes each memory's key for repeats anew, of all that was stated."""

from itertools import islice
from typing import Any

from django.db import migrations

from core.sql import columns, sql
from memory.writing.duplicates import COMPARED, duplicate_key

_REKEY = """
    UPDATE memory_memory SET duplicate_key = new.key
    FROM unnest({ids}::uuid[], {versions}::int[], {keys}::text[]) new (id, version, key)
    WHERE memory_memory.id = new.id AND memory_memory.version = new.version RETURNING true
"""


def _rekey(apps: Any, schema_editor: Any) -> None:
    notes = apps.get_model("memory", "Memory").objects.filter(parent=None, doc_id=None)
    rows = notes.only("version", "doc_id", "user_key", *COMPARED).order_by("id").iterator(1000)
    while batch := [(row.id, row.version, duplicate_key(row)) for row in islice(rows, 1000)]:
        ids, versions, keys = columns(batch)
        sql(_REKEY, ids=ids, versions=versions, keys=keys).rows()


class Migration(migrations.Migration):
    # It can be repeated, and no batch keeps its rows locked for the next.
    atomic = False
    dependencies = [("memory", "0006_end_users")]
    operations = [migrations.RunPython(_rekey, migrations.RunPython.noop, elidable=True)]

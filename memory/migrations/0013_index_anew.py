"""Gives stored memories their other spellings as terms, and the traits that ranking has gained."""

from typing import Any

from django.db import migrations, transaction

from memory.indexing.keywords import KeywordChanges
from memory.indexing.traits import INDEXED_FIELDS

_AT_ONCE = 200


def _index_anew(apps: Any, schema_editor: Any) -> None:
    memories = apps.get_model("memory", "Memory").objects.order_by("id")
    wholes = memories.filter(parent=None).select_for_update(no_key=True)
    fields = [field.name for field in memories.model._meta.fields if field.name in INDEXED_FIELDS]
    left = wholes
    while True:
        with transaction.atomic():
            if not (batch := list(left[:_AT_ONCE])):
                return
            rows = [*batch, *memories.filter(parent__in=batch)]
            passages = [row for row in rows if row.terms is not None]
            changes, labelled = KeywordChanges(), set()
            for passage in passages:
                changes.remove(passage)
                changes.add(passage, with_labels=passage.parent_id not in labelled)
                labelled |= {passage.parent_id} - {None}
            memories.bulk_update(passages, fields, batch_size=50)
            changes.save()
        left = wholes.filter(id__gt=batch[-1].id)


class Migration(migrations.Migration):
    # It can be repeated, and no batch keeps its rows locked for the next.
    atomic = False
    dependencies = [("memory", "0012_subjects_and_offsets")]
    operations = [migrations.RunPython(_index_anew, migrations.RunPython.noop, elidable=True)]

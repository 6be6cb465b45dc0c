"""Apart from the change of the tables, whose lock would stop every request while this runs."""

from typing import Any

from django.db import migrations

from memory.changes.adoption import adopt


def _adopt(apps: Any, schema_editor: Any) -> None:
    adopt(apps)


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0003_changes"),
        ("governance", "0002_changes"),
        ("memory", "0005_changes"),
        ("skills", "0002_changes"),
    ]

    operations = [migrations.RunPython(_adopt, migrations.RunPython.noop, elidable=True)]

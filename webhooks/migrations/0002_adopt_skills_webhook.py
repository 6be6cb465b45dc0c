"""The skills webhook of 0.1.0 becomes one among others, with its secret and its events."""

from typing import Any

from django.db import migrations

from core.encryption import encrypt


def _adopt(apps: Any, schema_editor: Any) -> None:
    for old in apps.get_model("skills", "Webhook").objects.all():
        apps.get_model("webhooks", "Webhook").objects.create(
            sealed_url=encrypt(old.url),
            secret=old.secret,
            events=["skill.staged", "skill.stale", "skill.quarantined"],
            is_for_skills=True,
        )


class Migration(migrations.Migration):
    dependencies = [("webhooks", "0001_initial"), ("skills", "0001_initial")]
    operations = [migrations.RunPython(_adopt, migrations.RunPython.noop, elidable=True)]

"""Proposals that wait at the upgrade get a whole term from then, however old they are."""

from datetime import timedelta
from typing import Any

from django.db import migrations
from django.utils import timezone


def _schedule(apps: Any, schema_editor: Any) -> None:
    tenants = apps.get_model("tenants", "Tenant").objects
    tenant = tenants.filter(schema_name=schema_editor.connection.schema_name).values("pk").first()
    proposals = apps.get_model("skills", "SkillVersion").objects.exclude(proposed_by=None)
    if tenant and proposals.filter(approved_at=None).exists():
        due = timezone.now() + timedelta(days=30)
        apps.get_model("core", "Job").objects.create(
            tenant_id=tenant["pk"], kind="expire_proposals", run_after=due
        )


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0002_job_stuck_on"),
        ("skills", "0005_adopt_guesses"),
        ("tenants", "0003_end_users"),
    ]
    operations = [migrations.RunPython(_schedule, migrations.RunPython.noop, elidable=True)]

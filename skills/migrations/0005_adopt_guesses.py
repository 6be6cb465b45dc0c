"""Leaves a job, since a model must look at each ruling: see `knowledge/facts/earlier_guesses.py`.

It lies in the last app, so that the changes which it needs have been made.
"""

from typing import Any

from django.db import migrations


def _enqueue(apps: Any, schema_editor: Any) -> None:
    if apps.get_model("memory", "Ruling").objects.exists():
        tenants = apps.get_model("tenants", "Tenant").objects
        # A schema that is being restored has no tenant yet. The restore leaves the job.
        for tenant in tenants.filter(schema_name=schema_editor.connection.schema_name):
            apps.get_model("core", "Job").objects.create(tenant=tenant, kind="revisit_guesses")


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0002_job_stuck_on"),
        ("memory", "0008_marks"),
        ("skills", "0004_adopt_end_users"),
    ]
    operations = [migrations.RunPython(_enqueue, migrations.RunPython.noop, elidable=True)]

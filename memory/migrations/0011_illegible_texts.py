"""Leaves a job, since it takes the model's tokenizer: see `memory/jobs/illegible_vectors.py`."""

from typing import Any

from django.db import migrations
from pgvector.django import HalfVectorField


def _enqueue(apps: Any, schema_editor: Any) -> None:
    if apps.get_model("memory", "Embedding").objects.exists():
        tenants, jobs = apps.get_model("tenants", "Tenant"), apps.get_model("core", "Job")
        # A schema that is being restored has no tenant yet. The restore leaves the job.
        for tenant in tenants.objects.filter(schema_name=schema_editor.connection.schema_name):
            jobs.objects.create(tenant=tenant, kind="clear_illegible_vectors", is_slow=True)


class Migration(migrations.Migration):
    dependencies = [("core", "0002_job_stuck_on"), ("memory", "0010_sources")]
    operations = [
        migrations.AlterField(
            model_name="embedding",
            name="vector",
            field=HalfVectorField(
                null=True, help_text="Null if the embedder cannot read the text."
            ),
        ),
        migrations.RunPython(_enqueue, migrations.RunPython.noop, elidable=True),
    ]

from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("seq", models.PositiveBigIntegerField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=core.ids.new_id)),
                ("created_at", models.DateTimeField(db_index=True)),
                ("action", models.CharField()),
                ("resource_type", models.CharField()),
                ("resource_id", models.CharField(null=True)),
                ("detail", models.JSONField(default=dict)),
                ("credential", models.CharField()),
                ("key_id", models.UUIDField(null=True)),
                ("agent_id", models.CharField(null=True)),
                (
                    "person",
                    models.CharField(
                        help_text="Their email address, if it came from the console.", null=True
                    ),
                ),
                ("request_id", models.CharField(null=True)),
                ("prev_hash", models.CharField()),
                ("hash", models.CharField()),
            ],
            options={
                "verbose_name_plural": "entries",
                "indexes": [models.Index(models.F("resource_id"), name="audit_by_resource")],
            },
        ),
    ]

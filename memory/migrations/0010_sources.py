import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.utils.timezone
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0009_vault"),
    ]

    operations = [
        migrations.CreateModel(
            name="Edition",
            fields=[
                (
                    "id",
                    models.UUIDField(default=core.ids.new_id, primary_key=True, serialize=False),
                ),
                ("source_uri", models.CharField()),
                ("agent_id", models.CharField()),
                ("fleet_id", models.CharField(null=True)),
                ("user_key", models.UUIDField(db_default=None, default=None, null=True)),
                (
                    "visibility",
                    models.CharField(
                        choices=[
                            ("scope_agent", "Its author only"),
                            ("scope_team", "Its fleet"),
                            ("scope_org", "The whole tenant"),
                        ]
                    ),
                ),
                ("run_id", models.CharField()),
                ("change_id", models.UUIDField()),
                ("doc_hash", models.CharField()),
                (
                    "fingerprint",
                    models.CharField(
                        help_text="Of its file, if all of that was stored.", null=True
                    ),
                ),
                (
                    "passages",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(), size=None
                    ),
                ),
                ("added", models.PositiveIntegerField()),
                ("outdated", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "ended_at",
                    models.DateTimeField(help_text="When it was undone or removed.", null=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Manifest",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "passages",
                    models.JSONField(help_text="Keyed digests: of each, and of its masked values."),
                ),
                ("file_digest", models.CharField()),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="memory",
            index=django.contrib.postgres.indexes.HashIndex(
                condition=models.Q(("source_uri__isnull", False)),
                fields=["source_uri"],
                name="memory_by_uri",
            ),
        ),
        migrations.AddIndex(
            model_name="edition",
            index=django.contrib.postgres.indexes.HashIndex(
                fields=["source_uri"], name="edition_by_uri"
            ),
        ),
    ]

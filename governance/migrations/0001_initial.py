import django.utils.timezone
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.UUIDField(default=core.ids.new_id, primary_key=True, serialize=False),
                ),
                ("agent_id", models.CharField(unique=True)),
                ("display_name", models.CharField(null=True)),
                ("fleet_id", models.CharField(help_text="The agent's home fleet.", null=True)),
                (
                    "trust_level",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "restricted"),
                            (1, "standard"),
                            (2, "cross_fleet"),
                            (3, "admin"),
                        ],
                        default=1,
                    ),
                ),
                ("search_profile", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="Keystone",
            fields=[
                ("number", models.BigAutoField(primary_key=True, serialize=False)),
                (
                    "id",
                    models.UUIDField(
                        default=core.ids.new_id, help_text="Shared by all wordings of a rule."
                    ),
                ),
                ("doc_id", models.CharField(db_index=True)),
                ("is_deletion", models.BooleanField(default=False)),
                ("title", models.CharField()),
                ("content", models.TextField()),
                ("scope", models.CharField()),
                ("weight", models.PositiveSmallIntegerField(default=0)),
                ("fleet_id", models.CharField(null=True)),
                (
                    "agent_id",
                    models.CharField(help_text="The agent that the rule is for.", null=True),
                ),
                ("author_user_id", models.CharField(null=True)),
                ("threats", models.JSONField(default=list)),
                (
                    "set_by",
                    models.CharField(help_text="The agent; null for the tenant.", null=True),
                ),
                (
                    "tier",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="The trust that may replace it."
                    ),
                ),
                (
                    "withdrawn_by",
                    models.UUIDField(help_text="The rollback that took it back.", null=True),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="RedactionRun",
            fields=[
                (
                    "id",
                    models.UUIDField(default=core.ids.new_id, primary_key=True, serialize=False),
                ),
                ("dry_run", models.BooleanField()),
                ("checked", models.PositiveBigIntegerField(default=0)),
                ("changed", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
    ]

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
    ]

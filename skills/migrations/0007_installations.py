import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0004_vault"),
        ("skills", "0006_schedule_expiry"),
    ]

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.UUIDField(default=core.ids.new_id, primary_key=True, serialize=False),
                ),
                ("user_key", models.UUIDField(null=True)),
                (
                    "fingerprint",
                    models.CharField(
                        help_text="Tells installations apart, however they are masked."
                    ),
                ),
                ("client_name", models.CharField()),
                ("client_version", models.CharField()),
                ("host_name", models.CharField(null=True)),
                (
                    "skills",
                    models.JSONField(help_text="By a skill's id, the hash of its copy.", null=True),
                ),
                (
                    "unknown_skills",
                    models.PositiveIntegerField(default=0, help_text="Copies of no stored skill."),
                ),
                (
                    "fleet_id",
                    models.CharField(help_text="The one fleet whose skills it keeps.", null=True),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="installations",
                        to="governance.agent",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("agent"), models.F("fingerprint"), name="one_row_per_installation"
                    )
                ],
            },
        ),
    ]

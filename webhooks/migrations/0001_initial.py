import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.UUIDField(default=core.ids.new_id, primary_key=True, serialize=False),
                ),
                (
                    "sealed_url",
                    models.CharField(help_text="Encrypted: whoever knows Slack's can post there."),
                ),
                ("secret", models.CharField(help_text="Encrypted.")),
                (
                    "format",
                    models.CharField(
                        choices=[("json", "JSON"), ("slack", "Slack")], default="json"
                    ),
                ),
                (
                    "events",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("skill.staged", "A skill waits for review"),
                                ("skill.stale", "A skill has gone stale"),
                                ("skill.quarantined", "The scan has quarantined a skill"),
                                ("memory.held", "A memory is held for review"),
                                ("conflict.opened", "A conflict waits for a decision"),
                                ("erasure.completed", "An erasure is complete"),
                                ("agent.rolled_back", "An agent was rolled back"),
                                ("quota.reached", "A quota is reached"),
                            ]
                        ),
                        size=None,
                    ),
                ),
                (
                    "is_for_skills",
                    models.BooleanField(default=False, help_text="The one at `/skills/webhook`."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.UUIDField(default=core.ids.new_id, primary_key=True, serialize=False),
                ),
                ("type", models.CharField()),
                (
                    "subject",
                    models.CharField(
                        blank=True, help_text="The quota, or the number of a skill's version."
                    ),
                ),
                (
                    "ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="Of the first few things.",
                        size=None,
                    ),
                ),
                ("count", models.PositiveIntegerField(default=1)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("delivered", "Delivered"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("result", models.CharField(blank=True, help_text="Of the last attempt.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempted_at", models.DateTimeField(null=True)),
                (
                    "webhook",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="webhooks.webhook",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "indexes": [
                    models.Index(
                        models.F("webhook"),
                        models.F("type"),
                        models.F("created_at"),
                        name="delivery_by_type",
                    )
                ],
            },
        ),
    ]

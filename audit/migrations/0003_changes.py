import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0002_append_only"),
    ]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.UUIDField(default=core.ids.new_id, primary_key=True, serialize=False),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("edit", "Edit"),
                            ("status", "Change of status"),
                            ("archive", "Archive"),
                            ("delete", "Delete"),
                            ("restore", "Restore"),
                            ("bulk", "Bulk action"),
                            ("write", "Write"),
                            ("link", "Link"),
                            ("ingest", "Ingest"),
                            ("expiry", "Expiry"),
                            ("retention", "Retention"),
                            ("review", "Review"),
                            ("ruling", "Ruling"),
                            ("upkeep", "Upkeep"),
                            ("cleanup", "Clean-up"),
                            ("skill", "Skill"),
                            ("keystone", "Keystone"),
                            ("agent", "Rights of an agent"),
                            ("settings", "Settings"),
                            ("rollback", "Rollback"),
                            ("undo", "Undo"),
                        ]
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                (
                    "credential",
                    models.CharField(
                        choices=[
                            ("operator", "operator"),
                            ("tenant", "tenant"),
                            ("agent", "agent"),
                            ("gateway", "gateway"),
                            ("person", "person"),
                            ("system", "system"),
                        ]
                    ),
                ),
                ("agent_id", models.CharField(db_index=True, null=True)),
                ("person", models.CharField(null=True)),
                (
                    "undoes",
                    models.UUIDField(
                        help_text="For an undo, the change that it took back.", null=True
                    ),
                ),
                ("undone_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Effect",
            fields=[
                ("number", models.BigAutoField(primary_key=True, serialize=False)),
                ("id", models.UUIDField(default=core.ids.new_id, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("thing", models.CharField()),
                ("thing_id", models.UUIDField(db_index=True)),
                ("field", models.CharField()),
                ("before", models.JSONField(null=True)),
                ("after", models.JSONField(null=True)),
                ("action", models.CharField(help_text="As the audit log has it.")),
                (
                    "cause",
                    models.CharField(help_text="What it rests on, such as a ruling.", null=True),
                ),
                (
                    "follows",
                    models.BooleanField(
                        default=False,
                        help_text="It follows from other things, and ends when they are put right.",
                    ),
                ),
                (
                    "lifts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="If any: all that it does is to cancel these.",
                        size=None,
                    ),
                ),
                (
                    "change",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="effects",
                        to="audit.change",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        models.F("cause"),
                        condition=models.Q(("cause__isnull", False)),
                        name="effect_by_cause",
                    )
                ],
            },
        ),
    ]

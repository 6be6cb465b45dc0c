import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Recall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(db_index=True)),
                ("through", models.CharField(help_text="search, recall, list or get.")),
                (
                    "memory_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(), size=None
                    ),
                ),
                ("query", models.CharField(null=True)),
                ("credential", models.CharField()),
                ("key_id", models.UUIDField(null=True)),
                ("agent_id", models.CharField(null=True)),
                ("request_id", models.CharField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Rollback",
            fields=[
                (
                    "id",
                    models.UUIDField(default=core.ids.new_id, primary_key=True, serialize=False),
                ),
                ("agent_id", models.CharField()),
                ("since", models.DateTimeField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("undone_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="memory",
            name="one_live_copy",
        ),
        migrations.AddField(
            model_name="memory",
            name="corrected",
            field=models.BooleanField(default=False, help_text="Rewritten by an administrator."),
        ),
        migrations.AddField(
            model_name="memory",
            name="hold",
            field=models.JSONField(help_text="Why it waits for review, while it does.", null=True),
        ),
        migrations.AddField(
            model_name="version",
            name="concealed",
            field=models.BooleanField(
                default=False, help_text="Held or taken back: not for agents."
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="corrected",
            field=models.BooleanField(default=False, help_text="Rewritten by an administrator."),
        ),
        migrations.AlterField(
            model_name="link",
            name="relation",
            field=models.CharField(
                choices=[("supersedes", "Supersedes"), ("derived_from", "Derived From")]
            ),
        ),
        migrations.AddIndex(
            model_name="recall",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["memory_ids"], name="recall_by_memory"
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="withdrawn_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="withdrawn",
                to="memory.rollback",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="rollback",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="versions",
                to="memory.rollback",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("created_at"),
                condition=models.Q(("hold__isnull", False)),
                name="memory_held",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(
                models.F("duplicate_key"),
                condition=models.Q(
                    ("status__in", ("active", "pending", "confirmed", "conflicted")),
                    ("withdrawn_by", None),
                ),
                name="one_live_copy",
            ),
        ),
    ]

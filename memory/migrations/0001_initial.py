import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
import pgvector.django.halfvec
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Memory",
            fields=[
                ("version", models.PositiveIntegerField(default=1)),
                (
                    "updated_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When this version began."
                    ),
                ),
                ("content", models.TextField()),
                ("title", models.CharField()),
                (
                    "title_is_stated",
                    models.BooleanField(default=False, help_text="Or else drawn from content."),
                ),
                (
                    "memory_type",
                    models.CharField(
                        choices=[
                            ("fact", "Fact"),
                            ("episode", "Episode"),
                            ("decision", "Decision"),
                            ("preference", "Preference"),
                            ("task", "Task"),
                            ("plan", "Plan"),
                            ("action", "Action"),
                            ("outcome", "Outcome"),
                            ("rule", "Rule"),
                            ("insight", "Insight"),
                        ]
                    ),
                ),
                (
                    "type_is_stated",
                    models.BooleanField(default=False, help_text="Or else guessed."),
                ),
                ("summary", models.CharField(help_text="By an LLM, as are the tags.", null=True)),
                ("tags", models.JSONField(default=list)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("pending", "Pending"),
                            ("confirmed", "Confirmed"),
                            ("cancelled", "Cancelled"),
                            ("outdated", "Outdated"),
                            ("conflicted", "Conflicted"),
                            ("archived", "Archived"),
                            ("deleted", "Deleted"),
                        ],
                        default="active",
                    ),
                ),
                (
                    "visibility",
                    models.CharField(
                        choices=[
                            ("scope_agent", "Its author only"),
                            ("scope_team", "Its fleet"),
                            ("scope_org", "The whole tenant"),
                        ],
                        default="scope_team",
                    ),
                ),
                ("weight", models.FloatField(default=0.5)),
                ("metadata", models.JSONField(default=dict)),
                ("system_metadata", models.JSONField(default=dict)),
                ("source_uri", models.CharField(null=True)),
                ("predicate", models.CharField(null=True)),
                ("object_value", models.CharField(null=True)),
                ("ts_valid_start", models.DateTimeField(null=True)),
                ("ts_valid_end", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("deleted_at", models.DateTimeField(null=True)),
                (
                    "corrected",
                    models.BooleanField(default=False, help_text="Rewritten by an administrator."),
                ),
                (
                    "content_digest",
                    models.CharField(help_text="Keyed digest of the unredacted content."),
                ),
                (
                    "id",
                    models.UUIDField(default=core.ids.new_id, primary_key=True, serialize=False),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("agent_id", models.CharField()),
                (
                    "agent_trust",
                    models.PositiveSmallIntegerField(help_text="The author's trust when it wrote."),
                ),
                ("fleet_id", models.CharField(null=True)),
                ("workspace", models.CharField(null=True)),
                ("run_id", models.CharField(null=True)),
                (
                    "run_position",
                    models.PositiveIntegerField(help_text="Set for a run's turns.", null=True),
                ),
                (
                    "said_at",
                    models.DateTimeField(
                        help_text="What its relative dates count from.", null=True
                    ),
                ),
                (
                    "quote",
                    models.CharField(
                        help_text="For a chunk that an LLM wrote: its evidence.", null=True
                    ),
                ),
                ("child_count", models.PositiveIntegerField(default=0)),
                (
                    "hold",
                    models.JSONField(
                        help_text="Why it waits for review, while it does.", null=True
                    ),
                ),
                (
                    "duplicate_key",
                    models.CharField(help_text="Equal for exact repeats.", null=True),
                ),
                (
                    "attempt_key",
                    models.CharField(help_text="Equal for retries of one bulk item.", null=True),
                ),
                (
                    "reinforced_by",
                    models.CharField(help_text="The last bulk item that repeated it.", null=True),
                ),
                (
                    "terms",
                    models.JSONField(
                        help_text="Count per term, while in the keyword index.", null=True
                    ),
                ),
                ("term_total", models.PositiveIntegerField(default=0)),
                ("embedding_pending", models.BooleanField(default=False)),
                ("speaker", models.CharField(null=True)),
                ("asks", models.BooleanField(default=False)),
                ("tells_time", models.BooleanField(default=False)),
                ("about_first", models.DateField(null=True)),
                ("about_last", models.DateField(null=True)),
                ("fingerprint", models.BinaryField(default=bytes)),
                (
                    "parent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="memory.memory",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "memories",
            },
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
                (
                    "lifted_holds",
                    models.JSONField(default=dict, help_text="By memory, for undoing to put back."),
                ),
                ("undone_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="StoredReply",
            fields=[
                ("key_digest", models.CharField(primary_key=True, serialize=False)),
                ("request_digest", models.CharField()),
                ("status", models.PositiveSmallIntegerField()),
                ("body", models.JSONField()),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
            ],
            options={
                "verbose_name_plural": "stored replies",
            },
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                (
                    "memory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="usage",
                        serialize=False,
                        to="memory.memory",
                    ),
                ),
                ("recall_count", models.PositiveBigIntegerField()),
                ("last_recalled_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "memory",
                        "space",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "space",
                    models.SmallIntegerField(
                        help_text="A VectorSpace, which lies in the shared schema."
                    ),
                ),
                ("vector", pgvector.django.halfvec.HalfVectorField()),
                (
                    "memory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="embeddings",
                        to="memory.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Posting",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "term",
                        "impact",
                        "memory",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("term", models.CharField(db_collation="C")),
                ("impact", models.PositiveSmallIntegerField()),
                (
                    "memory",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
            ],
        ),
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
            options={
                "indexes": [
                    django.contrib.postgres.indexes.GinIndex(
                        fields=["memory_ids"], name="recall_by_memory"
                    )
                ],
            },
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
        migrations.CreateModel(
            name="TermCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("term", models.CharField(db_collation="C")),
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
                ("fleet_id", models.CharField(help_text="Set for a fleet's memories.", null=True)),
                ("agent_id", models.CharField(help_text="Set for private memories.", null=True)),
                ("memories", models.IntegerField()),
                ("occurrences", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("term", "visibility", "fleet_id", "agent_id"),
                        name="one_count_per_audience",
                        nulls_distinct=False,
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1)),
                (
                    "updated_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When this version began."
                    ),
                ),
                ("content", models.TextField()),
                ("title", models.CharField()),
                (
                    "title_is_stated",
                    models.BooleanField(default=False, help_text="Or else drawn from content."),
                ),
                (
                    "memory_type",
                    models.CharField(
                        choices=[
                            ("fact", "Fact"),
                            ("episode", "Episode"),
                            ("decision", "Decision"),
                            ("preference", "Preference"),
                            ("task", "Task"),
                            ("plan", "Plan"),
                            ("action", "Action"),
                            ("outcome", "Outcome"),
                            ("rule", "Rule"),
                            ("insight", "Insight"),
                        ]
                    ),
                ),
                (
                    "type_is_stated",
                    models.BooleanField(default=False, help_text="Or else guessed."),
                ),
                ("summary", models.CharField(help_text="By an LLM, as are the tags.", null=True)),
                ("tags", models.JSONField(default=list)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("pending", "Pending"),
                            ("confirmed", "Confirmed"),
                            ("cancelled", "Cancelled"),
                            ("outdated", "Outdated"),
                            ("conflicted", "Conflicted"),
                            ("archived", "Archived"),
                            ("deleted", "Deleted"),
                        ],
                        default="active",
                    ),
                ),
                (
                    "visibility",
                    models.CharField(
                        choices=[
                            ("scope_agent", "Its author only"),
                            ("scope_team", "Its fleet"),
                            ("scope_org", "The whole tenant"),
                        ],
                        default="scope_team",
                    ),
                ),
                ("weight", models.FloatField(default=0.5)),
                ("metadata", models.JSONField(default=dict)),
                ("system_metadata", models.JSONField(default=dict)),
                ("source_uri", models.CharField(null=True)),
                ("predicate", models.CharField(null=True)),
                ("object_value", models.CharField(null=True)),
                ("ts_valid_start", models.DateTimeField(null=True)),
                ("ts_valid_end", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("deleted_at", models.DateTimeField(null=True)),
                (
                    "corrected",
                    models.BooleanField(default=False, help_text="Rewritten by an administrator."),
                ),
                (
                    "content_digest",
                    models.CharField(help_text="Keyed digest of the unredacted content."),
                ),
                ("replaced_at", models.DateTimeField(db_index=True)),
                (
                    "replaced_by",
                    models.CharField(
                        help_text="The agent; null for the tenant or a job.", null=True
                    ),
                ),
                (
                    "replaced_through",
                    models.CharField(help_text="The action, as the audit log has it."),
                ),
                (
                    "concealed",
                    models.BooleanField(
                        default=False, help_text="Held or taken back: not for agents."
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="memory.memory",
                    ),
                ),
                (
                    "rollback",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="memory.rollback",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "relation",
                    models.CharField(
                        choices=[("supersedes", "Supersedes"), ("derived_from", "Derived From")]
                    ),
                ),
                ("agent_id", models.CharField(help_text="The agent that stated it.", null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("retracted_at", models.DateTimeField(null=True)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links_out",
                        to="memory.memory",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links_in",
                        to="memory.memory",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("source"),
                        models.F("relation"),
                        models.F("target"),
                        name="one_link",
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(models.F("created_at"), models.F("id"), name="memory_by_age"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("visibility"), models.F("fleet_id"), name="memory_by_audience"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("agent_id"), models.F("visibility"), name="memory_by_author"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(models.F("run_id"), models.F("run_position"), name="memory_by_run"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                django.db.models.functions.comparison.Coalesce("ts_valid_start", "created_at"),
                name="memory_by_event_time",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("speaker"),
                django.db.models.functions.comparison.Coalesce("ts_valid_start", "created_at"),
                condition=models.Q(("speaker__isnull", False)),
                name="memory_by_speaker",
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
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("parent"),
                condition=models.Q(("parent__isnull", False)),
                name="memory_chunks",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("attempt_key"),
                condition=models.Q(("attempt_key__isnull", False)),
                name="memory_by_attempt",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("expires_at"),
                condition=models.Q(("deleted_at", None), ("expires_at__isnull", False)),
                name="memory_expiring",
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
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(
                models.F("memory"), models.F("version"), name="one_row_per_version"
            ),
        ),
    ]

import django.db.models.deletion
import django.utils.timezone
import django_tenants.postgresql_backend.base
from django.db import migrations, models
from pgvector.django import VectorExtension

import core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        # In the public schema, where every tenant can reach it.
        VectorExtension(),
        migrations.CreateModel(
            name="Plan",
            fields=[
                ("name", models.CharField(primary_key=True, serialize=False)),
                ("max_memories", models.PositiveBigIntegerField(null=True)),
                ("max_agents", models.PositiveBigIntegerField(null=True)),
                ("writes_per_month", models.PositiveBigIntegerField(null=True)),
                ("searches_per_month", models.PositiveBigIntegerField(null=True)),
                ("llm_tokens_per_month", models.PositiveBigIntegerField(null=True)),
                ("reads_per_minute", models.PositiveBigIntegerField(null=True)),
                ("searches_per_minute", models.PositiveBigIntegerField(null=True)),
                ("writes_per_minute", models.PositiveBigIntegerField(null=True)),
                ("bulk_writes_per_minute", models.PositiveBigIntegerField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="RateWindow",
            fields=[
                ("bucket", models.CharField(primary_key=True, serialize=False)),
                ("ends_at", models.DateTimeField()),
                ("requests", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Tenant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "schema_name",
                    models.CharField(
                        db_index=True,
                        max_length=63,
                        unique=True,
                        validators=[django_tenants.postgresql_backend.base._check_schema_name],
                    ),
                ),
                ("slug", models.CharField(help_text="The `tenant_id` of the API.", unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("suspended_at", models.DateTimeField(null=True)),
                (
                    "settings",
                    models.JSONField(
                        default=dict, help_text="Only what differs from the defaults."
                    ),
                ),
                (
                    "llm_providers",
                    models.JSONField(default=dict, help_text="By role. Keys are encrypted."),
                ),
                (
                    "plan",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tenants.plan",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="MeteredDay",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant",
                        "day",
                        "meter",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("day", models.DateField()),
                ("meter", models.CharField()),
                ("amount", models.PositiveBigIntegerField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="VectorSpace",
            fields=[
                ("id", models.SmallAutoField(primary_key=True, serialize=False)),
                (
                    "embedder",
                    models.JSONField(help_text="How to run it. An API key in here is encrypted."),
                ),
                (
                    "survey",
                    models.JSONField(
                        help_text="Null until the embedder has first answered.", null=True
                    ),
                ),
                (
                    "is_default",
                    models.BooleanField(default=False, help_text="The one that new tenants get."),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("is_default"),
                        condition=models.Q(("is_default", True)),
                        name="one_default",
                    )
                ],
            },
        ),
        migrations.AddField(
            model_name="tenant",
            name="vector_space",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.vectorspace",
            ),
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.UUIDField(default=core.ids.new_id, primary_key=True, serialize=False),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("operator", "Operator"), ("tenant", "Tenant"), ("agent", "Agent")]
                    ),
                ),
                ("agent_id", models.CharField(null=True)),
                ("label", models.CharField(null=True)),
                ("read_only", models.BooleanField(default=False)),
                ("key_prefix", models.CharField(help_text="Enough of the key to recognise it by.")),
                ("digest", models.CharField(unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("agent_id", None), ("kind", "operator"), ("tenant", None)),
                            models.Q(
                                ("agent_id", None), ("kind", "tenant"), ("tenant__isnull", False)
                            ),
                            models.Q(
                                ("agent_id__isnull", False),
                                ("kind", "agent"),
                                ("tenant__isnull", False),
                            ),
                            _connector="OR",
                        ),
                        name="key_names_its_holder",
                    )
                ],
            },
        ),
        # Its counts are disposable, so no request need wait for them to reach the disk.
        migrations.RunSQL("ALTER TABLE tenants_ratewindow SET UNLOGGED", migrations.RunSQL.noop),
    ]

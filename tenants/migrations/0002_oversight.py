import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Plan",
            fields=[
                ("name", models.CharField(primary_key=True, serialize=False)),
                ("max_memories", models.PositiveBigIntegerField(null=True)),
                ("max_agents", models.PositiveBigIntegerField(null=True)),
                ("writes_per_month", models.PositiveBigIntegerField(null=True)),
                ("searches_per_month", models.PositiveBigIntegerField(null=True)),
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
        # Its counts are disposable, so no request need wait for them to reach the disk.
        migrations.RunSQL("ALTER TABLE tenants_ratewindow SET UNLOGGED", migrations.RunSQL.noop),
        migrations.AddField(
            model_name="apikey",
            name="read_only",
            field=models.BooleanField(default=False),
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
        migrations.AddField(
            model_name="tenant",
            name="plan",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tenants",
                to="tenants.plan",
            ),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0015_touches"),
    ]

    operations = [
        migrations.AlterField(
            model_name="entityrelation",
            name="source_id",
            field=models.UUIDField(),
        ),
        migrations.AlterField(
            model_name="entityrelation",
            name="target_id",
            field=models.UUIDField(),
        ),
        migrations.AddIndex(
            model_name="entityrelation",
            index=models.Index(
                models.F("source_id"),
                models.F("target_id"),
                models.F("relation_type"),
                models.ExpressionWrapper(models.Q(("content_digest", None)), models.BooleanField()),
                models.ExpressionWrapper(models.Q(("agent_id", None)), models.BooleanField()),
                models.F("id"),
                name="relations_out",
            ),
        ),
        migrations.AddIndex(
            model_name="entityrelation",
            index=models.Index(
                models.F("target_id"),
                models.F("source_id"),
                models.F("relation_type"),
                name="relations_in",
            ),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(
                models.F("relation"),
                models.F("id"),
                condition=models.Q(("relation__in", ["contradicts", "duplicates"])),
                name="links_to_tidy",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("content_digest"),
                condition=models.Q(("parent", None)),
                name="memory_by_words",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.Func("id", function="uuid_hash", output_field=models.IntegerField()),
                name="memory_by_lot",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("id"), condition=models.Q(("pinned", True)), name="memory_pinned"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("id"),
                condition=models.Q(("status", "conflicted")),
                name="memory_conflicted",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("id"),
                condition=models.Q(("embedding_pending", True)),
                name="memory_without_vector",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("id"),
                condition=models.Q(
                    ("status__in", ("active", "pending", "confirmed", "conflicted")),
                    ("ts_valid_end__isnull", False),
                ),
                name="memory_for_a_time",
            ),
        ),
        migrations.AddIndex(
            model_name="ruling",
            index=models.Index(
                models.F("outcome"), models.F("created_at"), name="rulings_by_outcome"
            ),
        ),
    ]

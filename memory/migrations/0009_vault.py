from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0008_marks"),
    ]

    operations = [
        migrations.AddField(
            model_name="memory",
            name="masked_values",
            field=models.JSONField(
                db_default={},
                default=dict,
                help_text="Never returned. See `memory/masked/values.py`.",
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="masked_values",
            field=models.JSONField(
                db_default={},
                default=dict,
                help_text="Never returned. See `memory/masked/values.py`.",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="masked_values",
            field=models.JSONField(
                db_default={},
                default=dict,
                help_text="Never returned. See `memory/masked/values.py`.",
            ),
        ),
    ]

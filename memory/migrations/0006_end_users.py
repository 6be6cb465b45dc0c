import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0005_changes"),
    ]

    operations = [
        migrations.AddField(
            model_name="description",
            name="user_key",
            field=models.UUIDField(db_default=None, default=None, null=True),
        ),
        migrations.AddField(
            model_name="entityrelation",
            name="user_key",
            field=models.UUIDField(db_default=None, default=None, null=True),
        ),
        migrations.AddField(
            model_name="memory",
            name="user_key",
            field=models.UUIDField(db_default=None, default=None, null=True),
        ),
        migrations.AddField(
            model_name="recall",
            name="user_key",
            field=models.UUIDField(db_default=None, default=None, null=True),
        ),
        migrations.AddField(
            model_name="source",
            name="user_key",
            field=models.UUIDField(db_default=None, db_index=True, default=None, null=True),
        ),
        migrations.AddField(
            model_name="watermark",
            name="user_key",
            field=models.UUIDField(db_default=None, default=None, null=True),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("user_key"),
                django.db.models.functions.comparison.Coalesce("ts_valid_start", "created_at"),
                name="memory_by_user",
            ),
        ),
    ]

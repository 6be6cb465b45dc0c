import django.contrib.postgres.functions
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    dependencies = [
        ("skills", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="skillversion",
            name="edited_by",
            field=models.CharField(
                db_default=None, default=None, help_text="A person, or `tenant`.", null=True
            ),
        ),
        migrations.AddField(
            model_name="use",
            name="uid",
            field=models.UUIDField(
                db_default=django.contrib.postgres.functions.RandomUUID(),
                db_index=True,
                default=core.ids.new_id,
            ),
        ),
    ]

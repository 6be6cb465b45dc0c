import django.contrib.postgres.functions
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="keystone",
            name="uid",
            field=models.UUIDField(
                db_default=django.contrib.postgres.functions.RandomUUID(),
                default=core.ids.new_id,
                help_text="This wording's.",
            ),
        ),
        migrations.AlterField(
            model_name="keystone",
            name="withdrawn_by",
            field=models.UUIDField(help_text="The change that took it back.", null=True),
        ),
    ]

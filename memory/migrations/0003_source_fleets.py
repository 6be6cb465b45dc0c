import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memory", "0002_upkeep_and_erasure")]

    operations = [
        migrations.AddField(
            model_name="memory",
            name="source_fleets",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(),
                db_default=[],
                default=list,
                help_text="The fleets whose own memories it was derived from, at any depth.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="storedreply",
            name="agent_id",
            field=models.CharField(db_default=None, null=True),
        ),
    ]

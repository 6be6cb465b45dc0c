import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="stuck_on",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(),
                db_default=[],
                default=list,
                help_text="The ids that hold it up.",
                size=None,
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                models.F("tenant"),
                condition=models.Q(("stuck_on", []), _negated=True),
                name="job_stuck",
            ),
        ),
    ]

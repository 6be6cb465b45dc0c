from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0011_illegible_texts"),
    ]

    operations = [
        migrations.AddField(
            model_name="memory",
            name="self_report",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="memory",
            name="subject",
            field=models.BigIntegerField(db_default=None, default=None, null=True),
        ),
        migrations.AddField(
            model_name="memory",
            name="utc_offset",
            field=models.SmallIntegerField(
                db_default=0, default=0, help_text="Its writer's, in minutes: where its days begin."
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("subject"),
                condition=models.Q(("subject__isnull", False)),
                name="memory_by_subject",
            ),
        ),
    ]

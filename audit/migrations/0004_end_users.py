from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0003_changes"),
    ]

    operations = [
        migrations.AddField(
            model_name="change",
            name="user_key",
            field=models.UUIDField(db_default=None, default=None, null=True),
        ),
    ]

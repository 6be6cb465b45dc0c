from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0002_holds_and_deletion"),
    ]

    operations = [
        migrations.AddField(
            model_name="apikey",
            name="user_key",
            field=models.UUIDField(db_default=None, default=None, null=True),
        ),
    ]

import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0002_changes"),
    ]

    operations = [
        migrations.CreateModel(
            name="EndUser",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        help_text="See `core/users.py`.", primary_key=True, serialize=False
                    ),
                ),
                (
                    "shown_id",
                    models.CharField(help_text="With any address or number masked.", null=True),
                ),
                ("fingerprint", models.CharField(help_text="Encrypted.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="reads_all_users",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0003_end_users"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="reveals",
            field=models.JSONField(db_default=[], default=list, help_text="Kinds in the vault."),
        ),
    ]

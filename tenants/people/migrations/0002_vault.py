from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("people", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="membership",
            name="reveals",
            field=models.JSONField(db_default=[], default=list, help_text="Kinds in the vault."),
        ),
    ]

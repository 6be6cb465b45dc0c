from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0007_repeats"),
    ]

    operations = [
        migrations.AlterField(
            model_name="ruling",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("replaced", "Replaced"),
                    ("suspected", "Perhaps replaced"),
                    ("conflict", "Conflict"),
                    ("merged", "Merged"),
                    ("consolidated", "Consolidated"),
                    ("overruled", "Overruled"),
                    ("kept_both", "Kept Both"),
                ]
            ),
        ),
    ]

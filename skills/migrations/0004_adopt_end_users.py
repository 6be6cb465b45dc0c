"""Apart from the change of the tables, whose lock would stop every request while this runs."""

from typing import Any

from django.db import migrations

from lifecycle.users.adoption import Owners
from skills.adoption import withdraw_users_words


def _adopt(apps: Any, schema_editor: Any) -> None:
    Owners(apps).adopt()
    withdraw_users_words(apps.get_model("skills", "SkillVersion").objects.all())


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0004_end_users"),
        ("governance", "0003_end_users"),
        ("memory", "0007_repeats"),
        ("skills", "0003_adopt_earlier_changes"),
    ]
    operations = [migrations.RunPython(_adopt, migrations.RunPython.noop, elidable=True)]

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0004_deleted_agents"),
    ]

    operations = [
        migrations.AddField(
            model_name="memory",
            name="retouched_from",
            field=models.CharField(
                db_default=None,
                default=None,
                help_text="The digest that it had before only its spelling changed.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="placement",
            name="merged_into",
            field=models.UUIDField(
                db_default=None,
                default=None,
                help_text="Which may have been merged into another since.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="rollback",
            name="until",
            field=models.DateTimeField(db_default=None, default=None, null=True),
        ),
        migrations.AddField(
            model_name="version",
            name="change_id",
            field=models.UUIDField(
                db_default=None, default=None, help_text="The one that replaced it.", null=True
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="retouched_from",
            field=models.CharField(
                db_default=None,
                default=None,
                help_text="The digest that it had before only its spelling changed.",
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="link",
            name="rollback",
            field=models.ForeignKey(
                db_index=False,
                help_text="The one that retracted or restored it in 0.1.0.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="links",
                to="memory.rollback",
            ),
        ),
        migrations.AlterField(
            model_name="rollback",
            name="lifted_holds",
            field=models.JSONField(default=dict, help_text="By memory, as 0.1.0 kept them."),
        ),
        migrations.AlterField(
            model_name="version",
            name="rollback",
            field=models.ForeignKey(
                db_index=False,
                help_text="Only from 0.1.0.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="versions",
                to="memory.rollback",
            ),
        ),
        migrations.AddIndex(
            model_name="version",
            index=models.Index(
                models.F("memory"),
                condition=models.Q(
                    ("change_id", None), models.Q(("replaced_through", "evolve"), _negated=True)
                ),
                name="version_in_no_change",
            ),
        ),
    ]

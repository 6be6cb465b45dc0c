from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0003_end_users"),
    ]

    operations = [
        migrations.AddField(
            model_name="apikey",
            name=name,
            field=models.CharField(db_default=None, default=None, null=True),
        )
        for name in ("oauth_client_id", "granted_by", "audience")
    ]

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("skills", "0007_installations"), ("webhooks", "0002_adopt_skills_webhook")]

    # It has been copied, and this table would keep its URL unencrypted.
    operations = [migrations.DeleteModel("Webhook")]

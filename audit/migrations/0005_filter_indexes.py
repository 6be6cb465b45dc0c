from django.db import migrations, models
from django.db.models.functions import Right


class Migration(migrations.Migration):
    dependencies = [("audit", "0004_end_users")]

    operations = [
        migrations.AddIndex("entry", index)
        for index in (
            models.Index(Right("resource_id", 8), name="audit_by_short_id"),
            models.Index(models.F("action"), name="audit_by_action"),
            models.Index(models.F("resource_type"), name="audit_by_kind"),
            models.Index(models.F("person"), name="audit_by_person"),
            models.Index(models.F("agent_id"), name="audit_by_agent"),
            models.Index(models.F("key_id"), name="audit_by_key"),
            models.Index(models.F("request_id"), name="audit_by_request"),
        )
    ]

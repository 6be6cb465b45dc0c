from django.db import models
from django.utils import timezone


class StoredReply(models.Model):
    """The reply to a write that carried an `Idempotency-Key`."""

    key_digest = models.CharField(primary_key=True)
    request_digest = models.CharField()
    agent_id = models.CharField(null=True, db_default=None)
    status = models.PositiveSmallIntegerField()
    body = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        verbose_name_plural = "stored replies"

    def __str__(self) -> str:
        return f"{self.status} at {self.created_at}"

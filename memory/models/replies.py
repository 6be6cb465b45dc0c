from django.db import models
from django.utils import timezone

from core.declarations import Declaration


class StoredReply(models.Model):
    """The reply to a write that carried an `Idempotency-Key`."""

    key_digest = models.CharField(primary_key=True)
    request_digest = models.CharField()
    agent_id = models.CharField(null=True, db_default=None)
    status = models.PositiveSmallIntegerField()
    body = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    declared = Declaration(
        texts=("body",),
        plain=("key_digest", "request_digest", "agent_id"),
        left_out="It serves retries to this server, for a day.",
        counted_as={"redaction": "replies"},
    )

    class Meta:
        verbose_name_plural = "stored replies"

    def __str__(self) -> str:
        return f"{self.status} at {self.created_at}"

import hashlib
import json

from django.db import models

from core.ids import new_id

GENESIS = "0" * 64


class Entry(models.Model):
    """One change. It names things by id and never quotes them, so erasure need not touch it."""

    seq = models.PositiveBigIntegerField(primary_key=True)
    id = models.UUIDField(default=new_id)
    created_at = models.DateTimeField(db_index=True)
    action = models.CharField()
    resource_type = models.CharField()
    resource_id = models.CharField(null=True)
    detail = models.JSONField(default=dict)
    credential = models.CharField()
    key_id = models.UUIDField(null=True)
    agent_id = models.CharField(null=True)
    person = models.CharField(
        null=True, help_text="Their email address, if it came from the console."
    )
    request_id = models.CharField(null=True)
    prev_hash = models.CharField()
    hash = models.CharField()

    class Meta:
        verbose_name_plural = "entries"
        indexes = [models.Index("resource_id", name="audit_by_resource")]

    def __str__(self) -> str:
        return f"{self.seq}: {self.action} {self.resource_type}"

    def computed_hash(self) -> str:
        covered = [
            self.prev_hash,
            self.seq,
            self.id,
            self.created_at.isoformat(timespec="microseconds"),
            self.action,
            self.resource_type,
            self.resource_id,
            self.detail,
            self.credential,
            self.key_id,
            self.agent_id,
            self.person,
            self.request_id,
        ]
        canonical = json.dumps(covered, sort_keys=True, separators=(",", ":"), default=str)
        return hashlib.sha256(canonical.encode()).hexdigest()

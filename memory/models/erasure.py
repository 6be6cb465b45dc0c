"""What is left of an erasure. Once it is complete, none of this holds content."""

from django.db import models
from django.utils import timezone

from core.declarations import Declaration
from core.ids import new_id


class ErasureStatus(models.TextChoices):
    SUPPRESSED = "suppressed"
    PURGING = "purging"
    COMPLETE = "complete"


class Erasure(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    status = models.CharField(choices=ErasureStatus, default=ErasureStatus.SUPPRESSED)
    digest = models.CharField(null=True, help_text="The preview's, by which a retry is known.")
    selected_by = models.JSONField(help_text="The selector's field names, without their values.")
    counts = models.JSONField(default=dict)
    phrase_words = models.PositiveSmallIntegerField(null=True, help_text="Its phrase's length.")
    repairs = models.JSONField(default=list, help_text="What is yet to be mended, by ids.")
    rebuilt_ids = models.JSONField(default=list)
    requested_at = models.DateTimeField(default=timezone.now)
    completed_at = models.DateTimeField(null=True)
    receipt = models.JSONField(null=True)

    declared = Declaration(
        plain=("digest", "selected_by", "counts", "repairs", "rebuilt_ids", "receipt"),
        left_out="It is made with this server's key, and means nothing to another.",
    )

    def __str__(self) -> str:
        return f"{self.id}: {self.status}"


class Remnant(models.Model):
    """What it takes to remove an erased passage from the keyword index. No door reads it."""

    erasure = models.ForeignKey(Erasure, models.CASCADE, related_name="remnants")
    passage = models.JSONField()

    declared = Declaration(
        copies=("passage",), left_out="It holds erased text, which must not leave."
    )

    def __str__(self) -> str:
        return f"{self.pk} of {self.erasure_id}"


class Tombstone(models.Model):
    """An erased row's id, or half of a keyed digest of what was erased."""

    key = models.UUIDField(primary_key=True)

    declared = Declaration(
        left_out="It is made with this server's key, and means nothing to another."
    )

    def __str__(self) -> str:
        return str(self.key)

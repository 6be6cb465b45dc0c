from urllib.parse import urlsplit

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from core.declarations import Declaration
from core.encryption import decrypt
from core.ids import new_id

_SHOWN_END = 4
_LONG_PATH = 24


class EventType(models.TextChoices):
    SKILL_STAGED = "skill.staged", "A skill waits for review"
    SKILL_STALE = "skill.stale", "A skill has gone stale"
    SKILL_QUARANTINED = "skill.quarantined", "The scan has quarantined a skill"
    MEMORY_HELD = "memory.held", "A memory is held for review"
    CONFLICT_OPENED = "conflict.opened", "A conflict waits for a decision"
    ERASURE_COMPLETED = "erasure.completed", "An erasure is complete"
    AGENT_ROLLED_BACK = "agent.rolled_back", "An agent was rolled back"
    QUOTA_REACHED = "quota.reached", "A quota is reached"


TEST = "webhook.test"
SKILL_TYPES = [EventType.SKILL_STAGED, EventType.SKILL_STALE, EventType.SKILL_QUARANTINED]


class Format(models.TextChoices):
    JSON = "json", "JSON"
    SLACK = "slack", "Slack"


class DeliveryStatus(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Webhook(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    sealed_url = models.CharField(help_text="Encrypted: whoever knows Slack's can post there.")
    secret = models.CharField(help_text="Encrypted.")
    format = models.CharField(choices=Format, default=Format.JSON)
    events = ArrayField(models.CharField(choices=EventType))
    is_for_skills = models.BooleanField(default=False, help_text="The one at `/skills/webhook`.")
    created_at = models.DateTimeField(default=timezone.now)

    declared = Declaration(
        plain=("sealed_url", "secret"),
        left_out="It holds a secret, and a copy must not call the original's address.",
    )

    def __str__(self) -> str:
        return self.destination

    @property
    def url(self) -> str:
        return decrypt(self.sealed_url)

    @property
    def destination(self) -> str:
        """Enough of the URL to tell it from another, and too little to call it."""
        if not (url := self.url):
            return "(unreadable)"
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc}"
        rest = url[len(origin) :].strip("/")
        end = rest[-_SHOWN_END:] if len(rest) >= _LONG_PATH else ""
        return f"{origin}/…{end}" if rest else origin


class Delivery(models.Model):
    """One message. Names are looked up as it is sent, so that no erased one stays here."""

    id = models.UUIDField(primary_key=True, default=new_id)
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    type = models.CharField()
    subject = models.CharField(
        blank=True, help_text="The quota, or the number of a skill's version."
    )
    ids = ArrayField(models.UUIDField(), default=list, help_text="Of the first few things.")
    count = models.PositiveIntegerField(default=1)
    status = models.CharField(choices=DeliveryStatus, default=DeliveryStatus.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    result = models.CharField(blank=True, help_text="Of the last attempt.")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)
    attempted_at = models.DateTimeField(null=True)

    declared = Declaration(
        plain=("type", "subject", "result"), left_out="It belongs to a webhook, which stays here."
    )

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [models.Index("webhook", "type", "created_at", name="delivery_by_type")]

    def __str__(self) -> str:
        return self.message_id

    @property
    def message_id(self) -> str:
        return f"msg_{self.id.hex}"

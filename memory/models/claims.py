"""Facts that cite the words that they rest on."""

from django.db import models
from django.utils import timezone

from core.declarations import Declaration
from core.ids import new_id
from memory.models.memory import Memory


class Claim(models.Model):
    """Makes a memory a claim. The memory holds its predicate, value, status and valid time."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True, related_name="claim")
    subject = models.CharField()
    qualifiers = models.JSONField(default=dict)
    negated = models.BooleanField()
    multi_valued = models.BooleanField()
    slot = models.CharField(help_text="Keyed digest of subject, predicate and qualifiers.")
    value_digest = models.CharField(help_text="Keyed too, so that two masked values stay two.")

    declared = Declaration(
        texts=("subject", "qualifiers"),
        plain=("slot", "value_digest"),
        part_of="memory",
        written_at="memory__created_at",
        record="claim",
    )

    class Meta:
        indexes = [models.Index("slot", "memory", name="claim_by_slot")]

    def __str__(self) -> str:
        return self.subject


class Voice(models.TextChoices):
    USER = "user"
    TOOL = "tool"
    AGENT = "agent", "an agent, in a note of its own"
    ASSISTANT = "assistant", "an assistant, in a reply"
    DOCUMENT = "document"


class Certainty(models.TextChoices):
    CERTAIN = "certain"
    HEDGED = "hedged"
    HEARSAY = "hearsay"
    PLANNED = "planned"
    ASKED = "asked"
    INFERRED = "inferred"


class Evidence(models.Model):
    """Only a reader of both the claim and the source may learn of it."""

    id = models.UUIDField(primary_key=True, default=new_id)
    claim = models.ForeignKey(Claim, models.CASCADE, related_name="evidence")
    source = models.ForeignKey(Memory, models.CASCADE, related_name="cited")
    source_digest = models.CharField(help_text="Of the source's content, when it was cited.")
    turn = models.PositiveIntegerField(null=True, help_text="For a bead, which part of its turn.")
    start = models.PositiveIntegerField()
    quote = models.CharField()
    sentence = models.CharField(help_text="The quote with the rest of its sentences.")
    said_by = models.CharField()
    role = models.CharField(choices=Voice)
    stated_certainty = models.CharField(choices=Certainty, help_text="Its wording may lower it.")
    is_echo = models.BooleanField(help_text="Its author had just recalled the same.")
    agent_id = models.CharField(help_text="Who cited it.")
    created_at = models.DateTimeField(default=timezone.now)
    withdrawn_by = models.ForeignKey(
        "Rollback", models.PROTECT, null=True, related_name="evidence", db_index=False
    )

    declared = Declaration(
        texts=("quote", "sentence", "said_by"),
        agents=("agent_id",),
        plain=("source_digest",),
        author="agent_id",
        record="evidence",
        thing="evidence",
        named_by="claim_id",
        counted_as={"rollback": "claims"},
    )

    class Meta:
        verbose_name_plural = "evidence"

    def __str__(self) -> str:
        return f"{self.source_id} for {self.claim_id}"

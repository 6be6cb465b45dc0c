import hashlib
from copy import copy
from typing import Any
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import HashIndex
from django.db import models
from django.db.models import Func, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from core.declarations import Declaration
from core.ids import new_id
from governance.models import Visibility


class MemoryType(models.TextChoices):
    FACT = "fact"
    EPISODE = "episode"
    DECISION = "decision"
    PREFERENCE = "preference"
    TASK = "task"
    PLAN = "plan"
    ACTION = "action"
    PROCEDURE = "procedure"
    OUTCOME = "outcome"
    RULE = "rule"
    INSIGHT = "insight"
    LESSON = "lesson"
    EVIDENCE = "evidence"
    GOAL = "goal"
    HYPOTHESIS = "hypothesis"
    PRECEDENT = "precedent"
    DESIGN_PRINCIPLE = "design_principle"
    REFLECTION = "reflection"
    INCIDENT = "incident"
    BLOCKED = "blocked"
    TOOL_CALL = "tool_call"
    CONTEXT = "context"
    SESSION_START = "session_start"
    CHECKPOINT = "checkpoint"


class Status(models.TextChoices):
    ACTIVE = "active"
    PENDING = "pending"
    CONFIRMED = "confirmed"
    CANCELLED = "cancelled"
    OUTDATED = "outdated"
    CONFLICTED = "conflicted"
    ARCHIVED = "archived"
    DELETED = "deleted"


# While a memory has one of these, writing it again is a duplicate. After that it is news.
LIVE_STATUSES = (Status.ACTIVE, Status.PENDING, Status.CONFIRMED, Status.CONFLICTED)

# Replies show these in `metadata`, where Caura's clients look for them. They are not stored there.
SERVER_METADATA = {"auto_chunked", "child_count", "parent_memory_id", "embedding_pending"}
SERVER_METADATA |= {"contains_pii", "pii_types"}

TEXT_FIELDS: tuple[str, ...] = (
    "content",
    "title",
    "metadata",
    "source_uri",
    "predicate",
    "object_value",
)
TEXT_FIELDS += ("summary", "tags", "learned_tags", "context", "data")

IN_NO_CHANGE = Q(change_id=None) & ~Q(replaced_through="evolve")
"""The versions that 0.1.0 made, but for those of learned tags, which are nobody's change."""

EVENT_TIME = Coalesce("ts_valid_start", "created_at")

LOT = Func("id", function="uuid_hash", output_field=models.IntegerField())
"""Spread evenly over the 32-bit numbers, so that the first memories by it are a fair sample."""


class MemoryState(models.Model):
    """All that can change about a memory, and so all that a version keeps. Text is redacted."""

    version = models.PositiveIntegerField(default=1)
    updated_at = models.DateTimeField(default=timezone.now, help_text="When this version began.")
    content = models.TextField()
    data = models.JSONField(null=True, help_text="A document's, from which its content is made.")
    title = models.CharField()
    title_is_stated = models.BooleanField(default=False, help_text="Or else drawn from content.")
    memory_type = models.CharField(choices=MemoryType)
    type_is_stated = models.BooleanField(default=False, help_text="Or else guessed.")
    summary = models.CharField(null=True, help_text="By an LLM, as are the tags.")
    tags = models.JSONField(default=list)
    learned_tags = models.JSONField(default=list, help_text="From related notes, as is context.")
    context = models.CharField(null=True)
    pinned = models.BooleanField(default=False, help_text="It never fades, or is tidied away.")
    status = models.CharField(choices=Status, default=Status.ACTIVE)
    visibility = models.CharField(choices=Visibility, default=Visibility.TEAM)
    weight = models.FloatField(default=0.5)
    metadata = models.JSONField(default=dict)
    system_metadata = models.JSONField(default=dict)
    source_uri = models.CharField(null=True)
    predicate = models.CharField(null=True)
    object_value = models.CharField(null=True)
    subject_entity_id = models.UUIDField(null=True)
    entity_links = models.JSONField(default=list, help_text="As stated. See also `mentions`.")
    ts_valid_start = models.DateTimeField(null=True)
    ts_valid_end = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    deleted_at = models.DateTimeField(null=True)
    corrected = models.BooleanField(default=False, help_text="Rewritten by an administrator.")
    content_digest = models.CharField(help_text="Keyed digest of the unredacted content.")
    masked_values = models.JSONField(
        default=dict, db_default={}, help_text="Never returned. See `memory/masked/values.py`."
    )
    retouched_from = models.CharField(
        null=True,
        default=None,
        db_default=None,
        help_text="The digest that it had before only its spelling changed.",
    )

    class Meta:
        abstract = True

    def state(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in MemoryState._meta.fields}

    @property
    def statement_digest(self) -> str:
        """It stays the same while the content says the same."""
        return self.retouched_from or self.content_digest

    @property
    def vaulted(self) -> list[str]:
        items = (item for some in self.masked_values.values() for item in some)
        return sorted(
            {each["kind"] for each in items if isinstance(each, dict) and "sealed" in each}
        )

    @property
    def content_hash(self) -> str:
        return hashlib.sha256(self.content.encode()).hexdigest()


class Memory(MemoryState):
    id = models.UUIDField(primary_key=True, default=new_id)
    created_at = models.DateTimeField(default=timezone.now)
    agent_id = models.CharField()
    agent_trust = models.PositiveSmallIntegerField(help_text="The author's trust when it wrote.")
    fleet_id = models.CharField(null=True)
    user_key = models.UUIDField(null=True, default=None, db_default=None)
    source_fleets = ArrayField(
        models.CharField(),
        default=list,
        db_default=[],
        help_text="The fleets whose own memories it was derived from, at any depth.",
    )
    workspace = models.CharField(null=True)
    run_id = models.CharField(null=True)
    run_position = models.PositiveIntegerField(null=True, help_text="Set for a run's turns.")
    collection = models.CharField(null=True, help_text="Set for a document and its chunks.")
    doc_id = models.CharField(null=True)
    said_at = models.DateTimeField(null=True, help_text="What its relative dates count from.")
    utc_offset = models.SmallIntegerField(
        default=0, db_default=0, help_text="Its writer's, in minutes: where its days begin."
    )

    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="chunks", db_index=False
    )
    quote = models.CharField(null=True, help_text="For a chunk that an LLM wrote: its evidence.")
    child_count = models.PositiveIntegerField(default=0)

    # Neither is part of the state, so that no edit can reach them.
    hold = models.JSONField(null=True, help_text="Why it waits for review, while it does.")
    withdrawn_by = models.ForeignKey(
        "Rollback", models.PROTECT, null=True, related_name="withdrawn", db_index=False
    )

    duplicate_key = models.CharField(null=True, help_text="Equal for exact repeats.")
    attempt_key = models.CharField(null=True, help_text="Equal for retries of one bulk item.")
    reinforced_by = models.CharField(null=True, help_text="The last bulk item that repeated it.")

    terms = models.JSONField(null=True, help_text="Count per term, while in the keyword index.")
    term_total = models.PositiveIntegerField(default=0)
    embedding_pending = models.BooleanField(default=False)

    # For ranking; see memory/indexing/traits.py.
    speaker = models.CharField(null=True)
    asks = models.BooleanField(default=False)
    question_share = models.FloatField(default=0)
    name_count = models.PositiveSmallIntegerField(default=0)
    self_report = models.PositiveSmallIntegerField(default=0, db_default=0)
    subject = models.BigIntegerField(null=True, default=None, db_default=None)
    tells_time = models.BooleanField(default=False)
    about_first = models.DateField(null=True)
    about_last = models.DateField(null=True)
    fingerprint = models.BinaryField(default=bytes)

    declared = Declaration(
        texts=(*TEXT_FIELDS, "entity_links"),
        labels=("run_id", "workspace", "collection", "doc_id"),
        copies=("quote", "speaker", "terms", "fingerprint", "system_metadata"),
        agents=("agent_id",),
        plain=(
            "content_digest",
            "masked_values",
            "retouched_from",
            "fleet_id",
            "source_fleets",
            "hold",
            "duplicate_key",
            "attempt_key",
            "reinforced_by",
        ),
        written_where=Q(parent=None),
        author="agent_id",
        record="memory",
        thing="memory",
        undoable=(
            "status",
            "visibility",
            "weight",
            "pinned",
            "ts_valid_start",
            "ts_valid_end",
            "expires_at",
            "hold",
            "agent_trust",
            "user_key",
        ),
    )

    class Meta:
        verbose_name_plural = "memories"
        constraints = [
            models.UniqueConstraint(
                "duplicate_key",
                name="one_live_copy",
                condition=Q(status__in=LIVE_STATUSES, withdrawn_by=None),
            )
        ]
        indexes = [
            models.Index("created_at", "id", name="memory_by_age"),
            models.Index("visibility", "fleet_id", name="memory_by_audience"),
            models.Index("agent_id", "visibility", name="memory_by_author"),
            models.Index("user_key", EVENT_TIME, name="memory_by_user"),
            models.Index("run_id", "run_position", name="memory_by_run"),
            models.Index(EVENT_TIME, name="memory_by_event_time"),
            models.Index(
                "speaker", EVENT_TIME, name="memory_by_speaker", condition=Q(speaker__isnull=False)
            ),
            models.Index(
                "collection", "doc_id", name="documents", condition=Q(collection__isnull=False)
            ),
            HashIndex(
                fields=["source_uri"], name="memory_by_uri", condition=Q(source_uri__isnull=False)
            ),
            models.Index("subject", name="memory_by_subject", condition=Q(subject__isnull=False)),
            models.Index("created_at", name="memory_held", condition=Q(hold__isnull=False)),
            models.Index(
                "created_at", name="memory_flagged", condition=Q(system_metadata__has_key="threats")
            ),
            models.Index(
                "memory_type", "created_at", name="memory_by_type", condition=Q(parent=None)
            ),
            models.Index("content_digest", name="memory_by_words", condition=Q(parent=None)),
            # The health report finds what is rare by these, and samples the rest.
            models.Index(LOT, name="memory_by_lot"),
            models.Index("id", name="memory_pinned", condition=Q(pinned=True)),
            models.Index("id", name="memory_conflicted", condition=Q(status=Status.CONFLICTED)),
            models.Index("id", name="memory_without_vector", condition=Q(embedding_pending=True)),
            models.Index(
                "id",
                name="memory_for_a_time",
                condition=Q(ts_valid_end__isnull=False, status__in=LIVE_STATUSES),
            ),
            models.Index("parent", name="memory_chunks", condition=Q(parent__isnull=False)),
            models.Index(
                "attempt_key", name="memory_by_attempt", condition=Q(attempt_key__isnull=False)
            ),
            models.Index(
                "expires_at",
                name="memory_expiring",
                condition=Q(expires_at__isnull=False, deleted_at=None),
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def whole_id(self) -> UUID:
        """Its own or, for a chunk, its parent's."""
        return self.parent_id or self.id

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    def seen_as(self, visibility: str) -> "Memory":
        """A stand-in with another visibility, for the access rule to judge."""
        stand_in = copy(self)
        stand_in.visibility = visibility
        return stand_in


class Version(MemoryState):
    """What a memory was from `updated_at` until `replaced_at`."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="versions", db_index=False)
    replaced_at = models.DateTimeField(db_index=True)
    replaced_by = models.CharField(null=True, help_text="The agent; null for the tenant or a job.")
    replaced_through = models.CharField(help_text="The action, as the audit log has it.")
    rollback = models.ForeignKey(
        "Rollback",
        models.PROTECT,
        null=True,
        related_name="versions",
        db_index=False,
        help_text="Only from 0.1.0.",
    )
    change_id = models.UUIDField(
        null=True, default=None, db_default=None, help_text="The one that replaced it."
    )
    concealed = models.BooleanField(default=False, help_text="Held or taken back: not for agents.")

    declared = Declaration(
        texts=(*TEXT_FIELDS, "entity_links"),
        copies=("system_metadata",),
        agents=("replaced_by",),
        plain=("content_digest", "masked_values", "retouched_from", "replaced_through"),
        part_of="memory",
        written_at="updated_at",
        record="version",
    )

    class Meta:
        constraints = [models.UniqueConstraint("memory", "version", name="one_row_per_version")]
        indexes = [models.Index("memory", name="version_in_no_change", condition=IN_NO_CHANGE)]

    def __str__(self) -> str:
        return f"{self.title} (version {self.version})"


class Usage(models.Model):
    """Kept apart from the memory so that reading one never rewrites it."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True, related_name="usage")
    recall_count = models.PositiveBigIntegerField()
    last_recalled_at = models.DateTimeField()

    declared = Declaration(record="memory")

    def __str__(self) -> str:
        return f"{self.memory_id}: {self.recall_count}"

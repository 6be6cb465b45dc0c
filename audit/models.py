import hashlib
import json

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Right
from django.utils import timezone

from core.actor import Credential
from core.declarations import Declaration
from core.ids import new_id

GENESIS = "0" * 64
SHORT_ID = 8
"""How many of an id's last characters the console shows."""


class Entry(models.Model):
    """One act. It names things by id and never quotes them, so erasure need not touch it."""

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

    declared = Declaration(
        plain=(
            "action",
            "resource_type",
            "resource_id",
            "detail",
            "credential",
            "agent_id",
            "person",
            "request_id",
            "prev_hash",
            "hash",
        ),
        left_out="A chain cannot be joined to another. It has an export of its own.",
    )

    class Meta:
        verbose_name_plural = "entries"
        indexes = [
            models.Index("resource_id", name="audit_by_resource"),
            models.Index(Right("resource_id", SHORT_ID), name="audit_by_short_id"),
            models.Index("action", name="audit_by_action"),
            models.Index("resource_type", name="audit_by_kind"),
            models.Index("person", name="audit_by_person"),
            models.Index("agent_id", name="audit_by_agent"),
            models.Index("key_id", name="audit_by_key"),
            models.Index("request_id", name="audit_by_request"),
        ]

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


class Kind(models.TextChoices):
    EDIT = "edit", "Edit"
    STATUS = "status", "Change of status"
    ARCHIVE = "archive", "Archive"
    DELETE = "delete", "Delete"
    RESTORE = "restore", "Restore"
    BULK = "bulk", "Bulk action"
    WRITE = "write", "Write"
    LINK = "link", "Link"
    INGEST = "ingest", "Ingest"
    EXPIRY = "expiry", "Expiry"
    RETENTION = "retention", "Retention"
    REVIEW = "review", "Review"
    RULING = "ruling", "Ruling"
    UPKEEP = "upkeep", "Upkeep"
    CLEANUP = "cleanup", "Clean-up"
    SKILL = "skill", "Skill"
    KEYSTONE = "keystone", "Keystone"
    AGENT = "agent", "Rights of an agent"
    SETTINGS = "settings", "Settings"
    ROLLBACK = "rollback", "Rollback"
    UNDO = "undo", "Undo"


class Change(models.Model):
    """One act by one actor, with all its effects."""

    id = models.UUIDField(primary_key=True, default=new_id)
    kind = models.CharField(choices=Kind)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    credential = models.CharField(choices={each.value: each.value for each in Credential})
    agent_id = models.CharField(null=True, db_index=True)
    person = models.CharField(null=True)
    user_key = models.UUIDField(null=True, default=None, db_default=None)
    undoes = models.UUIDField(null=True, help_text="For an undo, the change that it took back.")
    undone_at = models.DateTimeField(null=True)

    declared = Declaration(
        agents=("agent_id",),
        plain=("person",),
        record="change",
        thing="change",
        ends_with="undone_at",
    )

    def __str__(self) -> str:
        return self.get_kind_display()


class Effect(models.Model):
    """What a change did to one field of one thing. It is never edited; a later one may lift it.

    It holds none of a memory's words: for those, `before` and `after` are numbers of versions.
    """

    number = models.BigAutoField(primary_key=True)
    id = models.UUIDField(default=new_id, unique=True)
    change = models.ForeignKey(Change, models.CASCADE, related_name="effects")
    created_at = models.DateTimeField(default=timezone.now)
    thing = models.CharField()
    thing_id = models.UUIDField(db_index=True)
    field = models.CharField()
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)
    action = models.CharField(help_text="As the audit log has it.")
    cause = models.CharField(null=True, help_text="What it rests on, such as a ruling.")
    follows = models.BooleanField(
        default=False, help_text="It follows from other things, and ends when they are put right."
    )
    lifts = ArrayField(
        models.UUIDField(), default=list, help_text="If any: all that it does is to cancel these."
    )

    declared = Declaration(
        verbatim=("before", "after"),
        plain=("thing", "field", "action", "cause"),
        # A policy's patterns and exceptions are the only words that any hold, and are encrypted.
        written_where=models.Q(thing="settings"),
        record="effect",
        counted_as={"erasure": "earlier_settings"},
    )

    class Meta:
        indexes = [
            models.Index("cause", name="effect_by_cause", condition=models.Q(cause__isnull=False))
        ]

    def __str__(self) -> str:
        return f"{self.field}: {self.before} to {self.after}"

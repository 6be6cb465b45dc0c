"""What was said, and the memories that were drawn from it."""

import hashlib
import json

from django.db import models
from django.utils import timezone

from core.declarations import Declaration
from core.ids import new_id
from governance.models import Visibility
from memory.models.memory import Memory


class Source(models.Model):
    """A turn or a transcript's event, redacted. It is never searched, only cited."""

    id = models.UUIDField(primary_key=True, default=new_id)
    agent_id = models.CharField()
    fleet_id = models.CharField(null=True)
    user_key = models.UUIDField(null=True, default=None, db_default=None, db_index=True)
    visibility = models.CharField(choices=Visibility)
    run_id = models.CharField(help_text="The session.")
    turn_id = models.CharField()
    data = models.JSONField()
    masked_values = models.JSONField(
        default=dict, db_default={}, help_text="Never returned. See `memory/masked/values.py`."
    )
    threats = models.JSONField(default=list)
    said_at = models.DateTimeField()
    position = models.BigIntegerField(default=0, help_text="Orders events of the same time.")
    created_at = models.DateTimeField(default=timezone.now)
    key = models.CharField(help_text="Keyed digest of its agent, session and turn.")
    digest = models.CharField(help_text="Keyed digest of its unredacted content.")
    replaced_by = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="+", db_index=False
    )

    declared = Declaration(
        texts=("data",),
        labels=("run_id", "turn_id"),
        agents=("agent_id",),
        plain=("fleet_id", "threats", "key", "digest", "masked_values"),
        record="source",
    )

    class Meta:
        constraints = [models.UniqueConstraint("key", "digest", name="one_source")]
        indexes = [
            models.Index("agent_id", "run_id", "said_at", "position", name="source_by_session")
        ]

    def __str__(self) -> str:
        return f"{self.run_id}/{self.turn_id}"

    def session(self) -> dict[str, object]:
        """The columns in which the turns of one session agree."""
        return {"agent_id": self.agent_id, "user_key": self.user_key, "run_id": self.run_id}

    @property
    def content_hash(self) -> str:
        return hashlib.sha256(json.dumps(self.data, sort_keys=True).encode()).hexdigest()


class Bead(models.Model):
    """Makes a memory part of a session: drawn from a source, or marking a start or a flush."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True, related_name="bead")
    source = models.ForeignKey(Source, models.CASCADE, null=True, related_name="beads")
    agent_id = models.CharField()
    promoted = models.BooleanField(default=False)
    compacted = models.BooleanField(default=False, help_text="Shown in short. Its text is whole.")
    window = models.JSONField(null=True, help_text="For a start or a flush: ids and counts.")

    declared = Declaration(
        agents=("agent_id",),
        plain=("window",),
        record="memory",
        thing="bead",
        undoable=("promoted", "compacted"),
    )

    class Meta:
        indexes = [
            models.Index("agent_id", "memory", name="bead_by_agent"),
            models.Index("memory", name="bead_promoted", condition=models.Q(promoted=True)),
        ]

    def __str__(self) -> str:
        return str(self.memory_id)


class Watermark(models.Model):
    """How far a transcript has been read."""

    id = models.UUIDField(primary_key=True, default=new_id)
    doc_id = models.CharField(unique=True)
    agent_id = models.CharField()
    fleet_id = models.CharField(null=True)
    visibility = models.CharField(choices=Visibility, default=Visibility.AGENT)
    user_key = models.UUIDField(null=True, default=None, db_default=None)
    last_seq = models.BigIntegerField(default=-1)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    declared = Declaration(agents=("agent_id",), plain=("doc_id", "fleet_id"), record="watermark")

    def __str__(self) -> str:
        return f"{self.doc_id} at {self.last_seq}"

"""Who was given what, and what was taken back."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone

from core.declarations import Declaration
from core.ids import new_id


class Recall(models.Model):
    """One reply that held memories. A chunk is logged as its whole memory."""

    created_at = models.DateTimeField(db_index=True)
    through = models.CharField(help_text="search, recall, list or get.")
    memory_ids = ArrayField(models.UUIDField())
    query = models.CharField(null=True)
    took_ms = models.FloatField(null=True, help_text="Set for a search.")
    found_nothing = models.BooleanField(default=False, help_text="Or nothing close.")
    credential = models.CharField()
    key_id = models.UUIDField(null=True)
    agent_id = models.CharField(null=True)
    person = models.CharField(null=True)
    user_key = models.UUIDField(null=True, default=None, db_default=None)
    request_id = models.CharField(null=True)

    declared = Declaration(
        texts=("query",),
        plain=("through", "credential", "agent_id", "person", "request_id"),
        left_out="A log of this server's keys and requests.",
        counted_as={"redaction": "queries"},
    )

    class Meta:
        indexes = [GinIndex(fields=["memory_ids"], name="recall_by_memory")]

    def __str__(self) -> str:
        return f"{self.through} at {self.created_at}"


class Rollback(models.Model):
    """Its id is its change's."""

    id = models.UUIDField(primary_key=True, default=new_id)
    agent_id = models.CharField()
    since = models.DateTimeField()
    until = models.DateTimeField(null=True, default=None, db_default=None)
    created_at = models.DateTimeField(default=timezone.now)
    lifted_holds = models.JSONField(default=dict, help_text="By memory, as 0.1.0 kept them.")
    undone_at = models.DateTimeField(null=True)

    declared = Declaration(
        plain=("agent_id", "lifted_holds"),
        record="rollback",
        thing="rollback",
        ends_with="undone_at",
    )

    def __str__(self) -> str:
        return f"{self.agent_id} since {self.since}"

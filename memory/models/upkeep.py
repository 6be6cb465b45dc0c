"""What the server has done to keep memories true, and why."""

from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from core.declarations import Declaration
from core.ids import new_id
from core.models import Job
from memory.models.memory import Memory

_MILLISECOND = timedelta(milliseconds=1)


class Settled(models.Model):
    """A memory without one, or with one for other words, has yet to be compared with the rest."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True, related_name="settled")
    content_digest = models.CharField()

    declared = Declaration(plain=("content_digest",), record="memory")

    def __str__(self) -> str:
        return str(self.memory_id)


class RunKind(models.TextChoices):
    CRYSTALLIZE = "crystallize"
    DREAM = "dream"
    READJUDICATE = "readjudicate"


class UpkeepRun(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    kind = models.CharField(choices=RunKind)
    dry_run = models.BooleanField()
    trigger = models.CharField(default="manual", help_text="Or scheduled.")
    agent_id = models.CharField(null=True, help_text="Who asked; null for the tenant.")
    fleet_id = models.CharField(null=True)
    seed_limit = models.PositiveIntegerField(null=True)
    error = models.CharField(null=True, help_text="Why it ended early.")
    changes = models.JSONField(default=list, help_text="Ids and reasons, never memory text.")
    checked = models.PositiveIntegerField(default=0)
    plan = models.JSONField(null=True, help_text="Groups of ids yet to be worked on.")
    health = models.JSONField(null=True, help_text="Counts and ids, as a crystallize run ended.")
    started_at = models.DateTimeField(default=timezone.now)
    completed_at = models.DateTimeField(null=True)
    undone_at = models.DateTimeField(null=True)

    declared = Declaration(
        agents=("agent_id",),
        plain=("trigger", "fleet_id", "error", "changes", "plan", "health"),
        record="upkeep_run",
        thing="cleanup",
        ends_with="undone_at",
    )

    def __str__(self) -> str:
        return f"{self.kind} at {self.started_at}"

    @property
    def status(self) -> str:
        if self.undone_at is not None:
            return "undone"
        if self.completed_at is not None:
            return "failed" if self.error else "completed"
        jobs = Job.objects.filter(arguments__run_id=str(self.id), failed_at__isnull=False)
        return "failed" if jobs.exists() else "running"

    @property
    def duration_ms(self) -> int | None:
        return (self.completed_at - self.started_at) // _MILLISECOND if self.completed_at else None


class Outcome(models.TextChoices):
    REPLACED = "replaced"
    SUSPECTED = "suspected", "Perhaps replaced"
    CONFLICT = "conflict"
    MERGED = "merged"
    CONSOLIDATED = "consolidated"
    OVERRULED = "overruled"
    KEPT_BOTH = "kept_both"


class Judge(models.TextChoices):
    RULES = "rules", "the rules"
    MODEL = "model", "the local model"
    LLM = "llm", "an LLM"
    PERSON = "person", "a person"


class Ruling(models.Model):
    """What became of `memory` on account of `other`. Of two facts, `other` is the later one.

    It stands until `ended_at`. Only a reader of both may learn of it.
    """

    id = models.UUIDField(primary_key=True, default=new_id)
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="rulings")
    other = models.ForeignKey(Memory, models.CASCADE, related_name="rulings_on_others")
    outcome = models.CharField(choices=Outcome)
    judge = models.CharField(choices=Judge)
    decided_by = models.CharField(null=True, help_text="The agent; null for the tenant or a job.")
    confidence = models.FloatField()
    reason = models.CharField(help_text="It quotes neither memory.")
    words = models.CharField(help_text="Keyed digest of the two contents that were judged.")
    run = models.ForeignKey(UpkeepRun, models.PROTECT, null=True, related_name="rulings")
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    declared = Declaration(
        agents=("decided_by",),
        plain=("reason", "words"),
        record="ruling",
        thing="ruling",
        counted_as={"rollback": "decisions"},
        ends_with="ended_at",
    )

    class Meta:
        indexes = [
            models.Index(
                "id", name="open_conflicts", condition=Q(outcome="conflict", ended_at=None)
            ),
            models.Index("outcome", "created_at", name="rulings_by_outcome"),
        ]

    def __str__(self) -> str:
        return f"{self.memory_id} {self.outcome} {self.other_id}"

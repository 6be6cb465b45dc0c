from uuid import uuid4

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone


class Job(models.Model):
    """Work that is owed. The row goes when the work is done.

    Jobs of all tenants share one table, so that an idle tenant costs nothing.
    """

    tenant = models.ForeignKey(settings.TENANT_MODEL, models.CASCADE, related_name="+")
    kind = models.CharField()
    arguments = models.JSONField(default=dict, help_text="Ids only, never memory text.")
    once = models.CharField(null=True, help_text="Jobs of one kind that share this are one job.")
    is_slow = models.BooleanField(default=False, help_text="It gives way to other jobs.")
    run_after = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    last_error = models.CharField(blank=True)
    stuck_on = ArrayField(
        models.CharField(), default=list, db_default=[], help_text="The ids that hold it up."
    )
    failed_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index("is_slow", "run_after", name="job_due", condition=Q(failed_at=None)),
            models.Index(
                "is_slow", "tenant", "run_after", name="job_turns", condition=Q(failed_at=None)
            ),
            models.Index("tenant", name="job_stuck", condition=~Q(stuck_on=[])),
        ]
        constraints = [models.UniqueConstraint("tenant", "kind", "once", name="job_once")]

    def __str__(self) -> str:
        return f"{self.kind} #{self.pk}"


class Touch(models.Model):
    """Rows that one statement has changed. Triggers write it, and `core/touches.py` reads it."""

    xid = models.BigIntegerField(db_index=True, help_text="PostgreSQL's number of the transaction.")
    schema = models.CharField()
    kind = models.CharField()
    ids = models.BinaryField(null=True, help_text="UUIDs end to end. Null if any row may differ.")

    def __str__(self) -> str:
        return f"{self.kind} in {self.schema}"


class TouchHorizon(models.Model):
    """One row, which says how far back the touches are complete.

    Both tables are unlogged, so a crash or a failover empties them, and the next row has a new era.
    """

    id = models.BooleanField(primary_key=True, default=True)
    era = models.UUIDField(default=uuid4)
    xid = models.BigIntegerField(default=0, help_text="Earlier touches have been deleted.")
    next_xid = models.BigIntegerField(default=0)
    moved_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"{self.era} from {self.xid}"

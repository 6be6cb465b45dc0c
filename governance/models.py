from django.db import models
from django.utils import timezone

from core.actor import Identity, Trust
from core.ids import new_id
from core.models import Job
from core.tenancy import current_tenant


class Visibility(models.TextChoices):
    AGENT = "scope_agent", "Its author only"
    TEAM = "scope_team", "Its fleet"
    ORG = "scope_org", "The whole tenant"


class Agent(models.Model):
    """Other tables name an agent by `agent_id` alone. See `deleted_agents.py` for its end."""

    id = models.UUIDField(primary_key=True, default=new_id)
    agent_id = models.CharField(unique=True)
    display_name = models.CharField(null=True)
    fleet_id = models.CharField(null=True, help_text="The agent's home fleet.")
    trust_level = models.PositiveSmallIntegerField(
        choices=[(trust.value, trust.name.lower()) for trust in Trust], default=Trust.STANDARD.value
    )
    search_profile = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.agent_id

    @property
    def identity(self) -> Identity:
        trust = Trust(self.trust_level)
        return Identity(
            self.agent_id, trust, self.fleet_id, search_profile=self.search_profile, row_id=self.id
        )


class Keystone(models.Model):
    """One wording of a mandatory rule. Rows are only added; a rule is its latest standing row."""

    number = models.BigAutoField(primary_key=True)
    id = models.UUIDField(default=new_id, help_text="Shared by all wordings of a rule.")
    doc_id = models.CharField(db_index=True)
    is_deletion = models.BooleanField(default=False)
    title = models.CharField()
    content = models.TextField()
    scope = models.CharField()
    weight = models.PositiveSmallIntegerField(default=0)
    fleet_id = models.CharField(null=True)
    agent_id = models.CharField(null=True, help_text="The agent that the rule is for.")
    author_user_id = models.CharField(null=True)
    threats = models.JSONField(default=list)
    set_by = models.CharField(null=True, help_text="The agent; null for the tenant.")
    tier = models.PositiveSmallIntegerField(default=0, help_text="The trust that may replace it.")
    withdrawn_by = models.UUIDField(null=True, help_text="The rollback that took it back.")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.doc_id


class RedactionRun(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    dry_run = models.BooleanField()
    checked = models.PositiveBigIntegerField(default=0)
    changed = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.id}: {self.status}"

    @property
    def jobs(self) -> models.QuerySet[Job]:
        return Job.objects.filter(tenant=current_tenant(), arguments__run_id=str(self.id))

    @property
    def status(self) -> str:
        if self.finished_at is not None:
            return "complete"
        failures = list(self.jobs.values_list("failed_at", flat=True))
        if failures and all(failures):
            return "failed"
        return "paused" if current_tenant().legal_hold and not self.dry_run else "running"

from django.contrib.postgres.functions import RandomUUID
from django.db import models
from django.utils import timezone

from core.actor import Identity, Trust
from core.declarations import Declaration
from core.ids import new_id
from core.models import Job
from core.tenancy import current_tenant
from core.users import UNKNOWN, is_masked, stand_in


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
    reads_all_users = models.BooleanField(default=False, db_default=False)
    reveals = models.JSONField(default=list, db_default=[], help_text="Kinds in the vault.")
    trust_declined_at = models.DateTimeField(
        null=True, default=None, db_default=None, help_text="When a proposal was last declined."
    )
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(auto_now=True)

    declared = Declaration(
        texts=("display_name",),
        plain=("agent_id", "fleet_id", "search_profile", "reveals"),
        outlives_erasure=True,
        record="agent",
        thing="agent",
        undoable=("trust_level", "fleet_id", "reads_all_users", "reveals", "trust_declined_at"),
        counted_as={"erasure": "display_names"},
    )

    def __str__(self) -> str:
        return self.agent_id

    @property
    def identity(self) -> Identity:
        trust = Trust(self.trust_level)
        return Identity(
            self.agent_id,
            trust,
            self.fleet_id,
            search_profile=self.search_profile,
            row_id=self.id,
            reads_all_users=self.reads_all_users,
            reveals=frozenset(self.reveals),
        )


class TrustProposal(models.Model):
    """What an agent's record last called for, so that listing these reads no record."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    from_level = models.PositiveSmallIntegerField()
    to_level = models.PositiveSmallIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    declared = Declaration(left_out="It is worked out again from the agent's record.")

    def __str__(self) -> str:
        return f"{self.agent_id}: {self.from_level} to {self.to_level}"


class AgentDay(models.Model):
    """One agent's share of what the tenant's plan has metered in a day."""

    day = models.DateField()
    agent_id = models.CharField()
    fleet_id = models.CharField(blank=True, help_text="Its home then. Empty for none.")
    meter = models.CharField()
    amount = models.PositiveBigIntegerField()

    declared = Declaration(
        plain=("agent_id", "fleet_id", "meter"), left_out="It counts against this server's plan."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint("day", "agent_id", "fleet_id", "meter", name="one_agent_day")
        ]

    def __str__(self) -> str:
        return f"{self.day}: {self.amount} {self.meter} by {self.agent_id}"


class EndUser(models.Model):
    """Other tables hold its id in a column `user_key`, which is null in a row of no user."""

    id = models.UUIDField(primary_key=True, help_text="See `core/users.py`.")
    shown_id = models.CharField(null=True, help_text="With any address or number masked.")
    fingerprint = models.CharField(help_text="Encrypted.")
    created_at = models.DateTimeField(default=timezone.now)

    declared = Declaration(
        texts=("shown_id",),
        plain=("fingerprint",),
        outlives_erasure=True,
        left_out="Each record names its own user.",
        counted_as={"erasure": "user_ids"},
    )

    def __str__(self) -> str:
        return self.user_id

    @property
    def user_id(self) -> str:
        """As replies give it. It names this user, whatever has been masked or erased."""
        shown = self.shown_id or ("«UNKNOWN»" if self.id == UNKNOWN else "«USER»")
        return stand_in(shown, self.id) if is_masked(shown) else shown

    @property
    def stand_in(self) -> str:
        return stand_in("«USER»", self.id)

    @property
    def short_id(self) -> str:
        """For people to tell users apart by. A stand-in is cut short."""
        return self.user_id[:-26] if self.user_id != self.shown_id else self.user_id


class Keystone(models.Model):
    """One wording of a mandatory rule. Rows are only added; a rule is its latest standing row."""

    number = models.BigAutoField(primary_key=True)
    id = models.UUIDField(default=new_id, help_text="Shared by all wordings of a rule.")
    uid = models.UUIDField(default=new_id, db_default=RandomUUID(), help_text="This wording's.")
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
    withdrawn_by = models.UUIDField(null=True, help_text="The change that took it back.")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    declared = Declaration(
        texts=("title", "content", "author_user_id"),
        verbatim=("doc_id",),
        agents=("agent_id", "set_by"),
        plain=("scope", "fleet_id", "threats"),
        author="set_by",
        written_at="updated_at",
        erased_by={},
        record="keystone",
        thing="keystone",
        named_by="doc_id",
        key="uid",
    )

    def __str__(self) -> str:
        return f"Deletion of {self.doc_id}" if self.is_deletion else self.doc_id


class RedactionRun(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    dry_run = models.BooleanField()
    checked = models.PositiveBigIntegerField(default=0)
    changed = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    declared = Declaration(
        plain=("changed",), left_out="A job's progress. What it masked stays masked."
    )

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

from django.contrib.postgres.functions import RandomUUID
from django.db import models
from django.db.models import Q
from django.utils import timezone

from core.declarations import Declaration
from core.ids import new_id
from fleetlore_common.skills.files import File, files_from_json
from fleetlore_common.skills.markdown import MAX_DESCRIPTION
from fleetlore_common.skills.mending import Mended, mended, skill_md
from governance.models import Agent, Visibility
from memory.models import Memory


class Status(models.TextChoices):
    CANDIDATE = "candidate"
    STAGED = "staged"
    ACTIVE = "active"
    STALE = "stale"
    QUARANTINED = "quarantined"
    REJECTED = "rejected"
    DEPRECATED = "deprecated"


OPEN = (Status.CANDIDATE, Status.STAGED, Status.STALE, Status.QUARANTINED)
"""A version with one of these waits for a person."""
LIVE = (*OPEN, Status.ACTIVE)

EXPIRED = "It expired, since nobody decided on it in time."


class Skill(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id)
    doc_id = models.CharField(unique=True)
    folder = models.CharField(db_index=True, help_text="Its name in the Agent Skills format.")
    weight = models.FloatField(default=0.5)
    created_at = models.DateTimeField(default=timezone.now)

    declared = Declaration(copies=("doc_id", "folder"), record="skill_version")

    def __str__(self) -> str:
        return self.doc_id


class OutcomeType(models.TextChoices):
    SUCCESS = "success"
    FAILURE = "failure"
    PARTIAL = "partial"


class Outcome(models.Model):
    """Its words are its memory's. Its type is here, where no edit can reach it."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True, related_name="outcome")
    outcome_type = models.CharField(choices=OutcomeType)
    agent_id = models.CharField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    declared = Declaration(agents=("agent_id",), record="memory")

    def __str__(self) -> str:
        return f"{self.outcome_type} of {self.agent_id}"


class SkillVersion(models.Model):
    """Its words never change. `skills/states.py` has the ways in which its status does."""

    id = models.UUIDField(primary_key=True, default=new_id)
    skill = models.ForeignKey(Skill, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    source = models.CharField(help_text="agent, imported, manual or forge.")
    proposed_by = models.CharField(null=True, help_text="The agent; null for the tenant or Forge.")
    edited_by = models.CharField(
        null=True, default=None, db_default=None, help_text="A person, or `tenant`."
    )

    visibility = models.CharField(choices=Visibility)
    fleet_id = models.CharField(null=True)
    agent_id = models.CharField(null=True, help_text="The skill's owner, for the access rule.")

    # Harnesses must get these byte for byte, so they are scanned and never masked.
    name = models.CharField()
    description = models.CharField()
    content = models.TextField(blank=True)
    files = models.JSONField(default=list)
    metadata = models.JSONField(default=dict, help_text="The rest of its data, redacted.")

    content_hash = models.CharField()
    target_hash = models.CharField(null=True, help_text="Of the approved version that it updates.")
    diff = models.TextField(blank=True)
    scan = models.JSONField()
    sources = models.ManyToManyField(Memory, related_name="skill_versions")
    outcomes = models.ManyToManyField(Outcome, related_name="skill_versions")
    forge_evidence = models.JSONField(null=True)

    status = models.CharField(choices=Status, default=Status.CANDIDATE, db_index=True)
    approved_at = models.DateTimeField(null=True)
    deferred_at = models.DateTimeField(null=True)
    quiet_until = models.DateTimeField(null=True, help_text="The end of a rejection's cool-off.")

    updated_at = models.DateTimeField(default=timezone.now)
    reason = models.CharField(null=True)

    # The last move, as 0.1.0 kept it. `skills/adoption.py` makes a change of it.
    last_move = models.CharField(null=True)
    moved_from = models.CharField(null=True)
    moved_by = models.CharField(null=True, help_text="The agent whose doing it was.")
    moved_in = models.UUIDField(null=True, help_text="The rollback that it was part of.")

    vector = models.BinaryField(null=True, help_text="Made by the first search that needs it.")
    vector_space = models.SmallIntegerField(null=True)

    declared = Declaration(
        texts=("metadata", "reason"),
        verbatim=("files", "name", "description", "content", "forge_evidence"),
        copies=("diff", "scan", "vector"),
        agents=("proposed_by", "agent_id", "moved_by"),
        plain=(
            "source",
            "edited_by",
            "fleet_id",
            "content_hash",
            "target_hash",
            "last_move",
            "moved_from",
        ),
        author="proposed_by",
        record="skill_version",
        thing="skill",
        undoable=("status", "approved_at", "deferred_at", "quiet_until"),
        counted_as={"redaction": "skills", "rollback": "skills"},
    )

    class Meta:
        constraints = [
            models.UniqueConstraint("skill", "number", name="one_row_per_skill_version"),
            models.UniqueConstraint("skill", name="one_active", condition=Q(status=Status.ACTIVE)),
        ]

    def __str__(self) -> str:
        return f"{self.skill} (version {self.number})"

    @property
    def user_key(self) -> None:
        """A skill is never an end user's."""

    @property
    def corrected(self) -> bool:
        """To the access rule, what a reviewer has approved is no longer its author's to change."""
        return self.approved_at is not None

    @property
    def current_reason(self) -> str | None:
        is_in_order = self.status in (Status.ACTIVE, Status.STAGED) and self.deferred_at is None
        is_back = self.reason == EXPIRED and self.status != Status.DEPRECATED
        return None if is_in_order or is_back else self.reason

    @property
    def is_unreviewed(self) -> bool:
        """Whether it has been served since a time when the tenant reviewed nothing."""
        return self.status == Status.ACTIVE and self.approved_at is None

    @property
    def served_content(self) -> Mended:
        """Mended on the way out, so that what was stored before a rule came meets it too."""
        return mended(self.skill.folder, self._purpose, self.content)

    @property
    def skill_md(self) -> str:
        return skill_md(self.skill.folder, self._purpose, self.content)

    @property
    def _purpose(self) -> str:
        said = (self.description, self.metadata.get("summary") or "", self.name, self.skill.folder)
        return next(filter(str.strip, said))[:MAX_DESCRIPTION]

    def package(self) -> list[File]:
        """Its folder in the Agent Skills format."""
        return [File("SKILL.md", self.skill_md.encode()), *files_from_json(self.files)]


class Use(models.Model):
    """A memory or a skill that went into an outcome."""

    uid = models.UUIDField(default=new_id, db_default=RandomUUID(), db_index=True)
    outcome = models.ForeignKey(Outcome, models.CASCADE, related_name="uses")
    memory = models.ForeignKey(Memory, models.CASCADE, null=True, related_name="uses")
    version = models.ForeignKey(SkillVersion, models.CASCADE, null=True, related_name="uses")
    delta = models.FloatField(null=True, help_text="How far the weight moved. Null for a repeat.")
    withdrawn_by = models.UUIDField(null=True, help_text="The rollback that took it back.")

    declared = Declaration(
        author="outcome__agent_id",
        written_at="outcome__created_at",
        record="use",
        thing="use",
        key="uid",
        counted_as={"rollback": "weights"},
    )

    class Meta:
        constraints = [
            models.CheckConstraint(name="uses_one", condition=Q(memory=None) ^ Q(version=None))
        ]

    def __str__(self) -> str:
        return f"{self.memory_id or self.version_id} in {self.outcome_id}"


class Installation(models.Model):
    """One place where an agent runs, as its latest heartbeat described it."""

    id = models.UUIDField(primary_key=True, default=new_id)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="installations", db_index=False)
    user_key = models.UUIDField(null=True)
    fingerprint = models.CharField(help_text="Tells installations apart, however they are masked.")
    client_name = models.CharField()
    client_version = models.CharField()
    host_name = models.CharField(null=True)
    # Ids, so that no heartbeat brings back the name of a skill that was erased.
    skills = models.JSONField(null=True, help_text="By a skill's id, the hash of its copy.")
    unknown_skills = models.PositiveIntegerField(default=0, help_text="Copies of no stored skill.")
    fleet_id = models.CharField(null=True, help_text="The one fleet whose skills it keeps.")
    created_at = models.DateTimeField(default=timezone.now)
    last_seen_at = models.DateTimeField(default=timezone.now)

    declared = Declaration(
        texts=("client_name", "client_version", "host_name"),
        plain=("fingerprint", "skills", "fleet_id"),
        erased_by={"agent_id": "agent__agent_id"},
        left_out="It says what is connected to this server. The next heartbeat makes it again.",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint("agent", "fingerprint", name="one_row_per_installation")
        ]

    def __str__(self) -> str:
        return f"{self.client_name} {self.client_version}"

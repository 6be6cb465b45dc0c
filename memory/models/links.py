from django.db import models
from django.utils import timezone

from core.declarations import Declaration
from core.ids import new_id
from memory.models.memory import Memory


class Relation(models.TextChoices):
    SUPERSEDES = "supersedes"
    DERIVED_FROM = "derived_from"
    CAUSED_BY = "caused_by"
    BLOCKED_BY = "blocked_by"
    LED_TO = "led_to"
    ENABLES = "enables"
    UNBLOCKS = "unblocks"
    SUPPORTS = "supports"
    RESOLVES = "resolves"
    DIAGNOSES = "diagnoses"
    INVALIDATES = "invalidates"
    REFINES = "refines"
    FOLLOWS = "follows"
    CONTRADICTS = "contradicts"
    ASSOCIATED_WITH = "associated_with"
    DUPLICATES = "duplicates"
    PART_OF = "part_of"
    GENERALIZES = "generalizes"
    SIMILAR_PATTERN = "similar_pattern"
    APPLIES_PATTERN_OF = "applies_pattern_of"
    REVEALS_BIAS = "reveals_bias"
    CONSTRAINT_TRANSFORMED_INTO = "constraint_transformed_into"


# These decide a memory's status and readers, and a rollback follows them.
LINEAGE = (Relation.SUPERSEDES, Relation.DERIVED_FROM)


class Origin(models.TextChoices):
    AGENT = "agent", "stated"
    MODEL = "model", "judged by an LLM"
    HEURISTIC = "heuristic", "guessed"


class Link(models.Model):
    """Reads as "source RELATION target". Only a reader of both ends may learn of it."""

    id = models.UUIDField(primary_key=True, default=new_id)
    source = models.ForeignKey(Memory, models.CASCADE, related_name="links_out", db_index=False)
    relation = models.CharField(choices=Relation)
    target = models.ForeignKey(Memory, models.CASCADE, related_name="links_in", db_index=False)
    origin = models.CharField(choices=Origin, default=Origin.AGENT)
    confidence = models.FloatField(default=1.0)
    reason = models.CharField(null=True)
    agent_id = models.CharField(null=True, help_text="Who stated it, or whose words it rests on.")
    created_at = models.DateTimeField(default=timezone.now)
    retracted_at = models.DateTimeField(null=True)
    retracted_by = models.CharField(null=True, help_text="The agent; null for the tenant or a job.")
    rollback = models.ForeignKey(
        "Rollback",
        models.PROTECT,
        null=True,
        related_name="links",
        db_index=False,
        help_text="The one that retracted or restored it in 0.1.0.",
    )

    declared = Declaration(
        texts=("reason",),
        agents=("agent_id", "retracted_by"),
        written_where=models.Q(reason__isnull=False),
        author="agent_id",
        outlives_erasure=True,
        record="link",
        thing="link",
        ends_with="retracted_at",
        counted_as={"erasure": "link_reasons"},
    )

    class Meta:
        constraints = [models.UniqueConstraint("source", "relation", "target", name="one_link")]
        # A walk takes each memory's surest links, however many it has.
        indexes = [
            models.Index(fields=["source", "-confidence", "-id"], name="links_out"),
            models.Index(fields=["target", "-confidence", "-id"], name="links_in"),
            models.Index(
                "relation",
                "id",
                name="links_to_tidy",
                condition=models.Q(relation__in=[Relation.CONTRADICTS, Relation.DUPLICATES]),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.source_id} {self.relation} {self.target_id}"

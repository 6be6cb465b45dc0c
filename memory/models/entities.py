"""An entity has no row of its own. It is an id that these rows share.

So it has no name or type but what a reader's own evidence gives it, and workers that meet the same
new name have nothing to race for: both derive the same id from it.
"""

from uuid import UUID, uuid5

from django.db import models
from django.db.models import Q
from django.utils import timezone

from core.declarations import Declaration
from core.ids import new_id
from governance.models import Visibility
from memory.models.memory import Memory


class Mention(models.Model):
    """A whole memory, never a chunk, names an entity. The row stays whatever the memory's state."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="mentions", db_index=False)
    entity_id = models.UUIDField()
    name_id = models.UUIDField(help_text="Equal for all spellings of a name.")
    name = models.CharField(null=True, help_text="As written. Null for a link stated by id.")
    entity_type = models.CharField(null=True)
    content_digest = models.CharField(null=True, help_text="Of the words that it was read in.")
    defines_alias = models.BooleanField(default=False, help_text='As in "also known as".')
    alias_from = models.ForeignKey(
        Memory,
        models.SET_NULL,
        null=True,
        related_name="+",
        db_index=False,
        help_text="The other memory that says whose name this is.",
    )

    declared = Declaration(
        copies=("name", "entity_type"),
        plain=("content_digest",),
        left_out="An import makes it again from the memories.",
    )

    class Meta:
        indexes = [
            models.Index("memory", "entity_id", name="mentions_by_memory"),
            models.Index("entity_id", "memory", name="mentions_by_entity"),
            models.Index("name_id", "memory", name="mentions_by_name"),
            models.Index("name_id", name="alias_definitions", condition=Q(defines_alias=True)),
            models.Index("alias_from", name="alias_uses", condition=Q(alias_from__isnull=False)),
        ]

    def __str__(self) -> str:
        return f"{self.memory_id} mentions {self.entity_id}"


class Placement(models.Model):
    """A merge or a split: this name means that entity, in one memory or else in all."""

    name_id = models.UUIDField()
    memory = models.ForeignKey(Memory, models.CASCADE, null=True, related_name="+")
    entity_id = models.UUIDField(db_index=True)
    merged_into = models.UUIDField(
        null=True,
        default=None,
        db_default=None,
        help_text="Which may have been merged into another since.",
    )

    declared = Declaration(record="alias")

    class Meta:
        constraints = [
            models.UniqueConstraint("name_id", "memory", name="one_placement", nulls_distinct=False)
        ]

    def __str__(self) -> str:
        return f"{self.name_id} means {self.entity_id}"


class Said(models.Model):
    """What is said by hand is never edited. A later row overrides it, until that is rolled back."""

    id = models.UUIDField(primary_key=True, default=new_id)
    created_at = models.DateTimeField(default=timezone.now)
    agent_id = models.CharField(null=True, help_text="Null for the tenant, or a job.")
    fleet_id = models.CharField(null=True)
    user_key = models.UUIDField(null=True, default=None, db_default=None)
    visibility = models.CharField(choices=Visibility, default=Visibility.TEAM)
    withdrawn_by = models.ForeignKey(
        "memory.Rollback", models.PROTECT, null=True, related_name="+", db_index=False
    )

    class Meta:
        abstract = True


class Description(Said):
    """An entity as someone stated it."""

    entity_id = models.UUIDField(db_index=True)
    name_id = models.UUIDField(db_index=True)
    name = models.CharField()
    entity_type = models.CharField()
    attributes = models.JSONField(default=dict)

    declared = Declaration(
        texts=("name", "entity_type", "attributes"),
        agents=("agent_id",),
        plain=("fleet_id",),
        author="agent_id",
        erased_by={"agent_id": "agent_id", "entity_id": "entity_id"},
        record="entity",
        thing="entity",
        named_by="entity_id",
        counted_as={
            "erasure": "entity_descriptions",
            "redaction": "entities",
            "rollback": "entities",
        },
    )

    def __str__(self) -> str:
        return self.name


_TRIPLE = ("source_id", "target_id", "relation_type")
_PRECEDENCE = (
    models.ExpressionWrapper(Q(content_digest=None), models.BooleanField()),
    models.ExpressionWrapper(Q(agent_id=None), models.BooleanField()),
    "id",
)


class EntityRelation(Said):
    """Reads as "source RELATION target". One that was extracted has its evidence's readers."""

    source_id = models.UUIDField()
    relation_type = models.CharField()
    target_id = models.UUIDField()
    weight = models.FloatField(default=1.0)
    evidence = models.ForeignKey(Memory, models.CASCADE, null=True, related_name="+")
    content_digest = models.CharField(null=True, help_text="Set if it was extracted.")
    # By these, a relation follows its names through a split.
    source_name_id = models.UUIDField()
    target_name_id = models.UUIDField()

    declared = Declaration(
        texts=("relation_type",),
        agents=("agent_id",),
        plain=("fleet_id", "content_digest"),
        written_where=Q(content_digest=None),
        author="agent_id",
        record="relation",
        thing="relation",
        named_by="triple_id",
        counted_as={"rollback": "relations"},
    )

    class Meta:
        # A reader steps from one relation to the next, however often each was said.
        indexes = [
            models.Index(*_TRIPLE, *_PRECEDENCE, name="relations_out"),
            models.Index("target_id", "source_id", "relation_type", name="relations_in"),
        ]

    def __str__(self) -> str:
        return f"{self.source_id} {self.relation_type} {self.target_id}"

    @property
    def triple_id(self) -> UUID:
        """The id that callers see, which all rows that say the same thing share."""
        return uuid5(self.source_id, f"{self.relation_type} {self.target_id}")

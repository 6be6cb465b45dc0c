"""The search index. All of it can be rebuilt from the memories."""

from django.contrib.postgres.indexes import OpClass
from django.db import models
from django.db.models import Q
from django.db.models.functions import Cast
from pgvector.django import HalfVectorField, HnswIndex

from governance.models import Visibility
from inference import embedding
from memory.models.memory import Memory


class Embedding(models.Model):
    """The column has no width, so that one model's vectors can be built beside another's."""

    pk = models.CompositePrimaryKey("memory", "model")
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="embeddings", db_index=False)
    model = models.CharField(db_collation="C")
    vector = HalfVectorField()

    class Meta:
        indexes = [
            HnswIndex(
                OpClass(
                    Cast("vector", HalfVectorField(dimensions=embedding.DIMENSIONS)),
                    "halfvec_ip_ops",
                ),
                name="embedding_default_model",
                condition=Q(model=embedding.MODEL),
            )
        ]

    def __str__(self) -> str:
        return f"{self.memory_id} by {self.model}"


class Posting(models.Model):
    """The key is the whole row, so a term's best postings are read from the index alone."""

    pk = models.CompositePrimaryKey("term", "impact", "memory")
    term = models.CharField(db_collation="C")
    impact = models.PositiveSmallIntegerField()
    # Postings are found through `Memory.terms`; a constraint would cost a look-up for every word.
    memory = models.ForeignKey(
        Memory, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )

    def __str__(self) -> str:
        return f"{self.term} in {self.memory_id}"


class TermCount(models.Model):
    """How common a term is within one audience.

    The access rule applies to these rows, so a score reveals nothing of the words in hidden ones.
    """

    # No real term holds a space. These count all words, all LLM tokens, and a speaker's turns.
    ALL_WORDS = " words"
    ALL_TOKENS = " tokens"
    SPEAKER = " speaker "

    term = models.CharField(db_collation="C")
    visibility = models.CharField(choices=Visibility)
    fleet_id = models.CharField(null=True, help_text="Set for a fleet's memories.")
    agent_id = models.CharField(null=True, help_text="Set for private memories.")
    memories = models.IntegerField()
    occurrences = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["term", "visibility", "fleet_id", "agent_id"],
                name="one_count_per_audience",
                nulls_distinct=False,
            )
        ]

    def __str__(self) -> str:
        return f"{self.term}: {self.memories}"

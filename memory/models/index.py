"""The search index. All of it can be rebuilt from the memories."""

from django.db import models
from pgvector.django import HalfVectorField

from core.declarations import Declaration
from governance.models import Visibility
from memory.models.memory import Memory


class Embedding(models.Model):
    """The column has no width, so that one model's vectors can be built beside another's.

    Each space has a partial HNSW index, which `memory/indexing/spaces.py` makes.
    """

    pk = models.CompositePrimaryKey("memory", "space")
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="embeddings", db_index=False)
    space = models.SmallIntegerField(help_text="A VectorSpace, which lies in the shared schema.")
    vector = HalfVectorField(null=True, help_text="Null if the embedder cannot read the text.")

    declared = Declaration(left_out="An import makes it again from the memories.")

    def __str__(self) -> str:
        return f"{self.memory_id} in space {self.space}"


class Posting(models.Model):
    """The key is the whole row, so a term's best postings are read from the index alone."""

    pk = models.CompositePrimaryKey("term", "impact", "memory")
    term = models.CharField(db_collation="C")
    impact = models.PositiveSmallIntegerField()
    # Postings are found through `Memory.terms`; a constraint would cost a look-up for every word.
    memory = models.ForeignKey(
        Memory, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )

    declared = Declaration(copies=("term",), left_out="An import makes it again from the memories.")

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
    # What is an end user's is counted twice, with `of` their key and of this before each term. So
    # a search reads the same few rows, however many users there are.
    ALL_USERS = "*"

    term = models.CharField(db_collation="C")
    visibility = models.CharField(choices=Visibility)
    fleet_id = models.CharField(null=True, help_text="Set for a fleet's memories.")
    agent_id = models.CharField(null=True, help_text="Set for private memories.")
    memories = models.IntegerField()
    occurrences = models.BigIntegerField()

    declared = Declaration(
        copies=("term",),
        plain=("fleet_id", "agent_id"),
        left_out="An import makes it again from the memories.",
    )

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

    @staticmethod
    def of(owner: object) -> str:
        return "" if owner is None else f" {owner} "

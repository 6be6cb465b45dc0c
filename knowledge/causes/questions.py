"""What can be asked of causal memory, and the one shape of its answers."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from django.db.models import Q
from pydantic import AliasChoices, Field, StrictBool

from core.schema import Input, Label, Moment, Output
from knowledge.causes.beads import BeadReply
from knowledge.causes.sources import Hydrated
from knowledge.causes.walker import Direction
from memory.filters import MemoryTypes
from memory.models import Origin, Relation

K = Annotated[int, Field(strict=True, ge=1, le=50)]
Terms = Annotated[list[Label], Field(max_length=20)]
Intent = Literal["causal", "what_changed", "when", "remember"]


class TimeRange(Input):
    start: Moment | None = Field(None, validation_alias=AliasChoices("from", "start"))
    end: Moment | None = Field(None, validation_alias=AliasChoices("to", "end"))


class Facets(Input):
    """They narrow where a walk starts, not where it goes."""

    bead_types: MemoryTypes = []
    must_terms: Terms = []
    avoid_terms: Terms = []
    time_range: TimeRange = TimeRange()
    include_superseded: StrictBool = False

    def condition(self) -> Q:
        q = Q(memory_type__in=self.bead_types) if self.bead_types else Q()
        q &= Q(*(Q(content__icontains=term) for term in self.must_terms))
        q &= Q(*(~Q(content__icontains=term) for term in self.avoid_terms))
        for lookup, moment in (("gte", self.time_range.start), ("lte", self.time_range.end)):
            if moment is not None:
                undated = Q(ts_valid_start=None, **{f"created_at__{lookup}": moment})
                q &= Q(**{f"ts_valid_start__{lookup}": moment}) | undated
        return q


class LinkReply(Output):
    id: UUID
    source_id: UUID
    relation: Relation
    target_id: UUID
    origin: Origin
    """`agent` if it was stated, `model` if an LLM judged it, and `heuristic` if it is a guess."""
    confidence: float
    reason: str | None
    agent_id: str | None
    created_at: datetime


class Chain(Output):
    direction: Direction
    path: list[UUID]
    """From the anchor to the root cause or, for effects, to the last of them."""
    beads: list[BeadReply]
    """Those of `path`."""
    edges: list[LinkReply]
    score: float


class Grounding(Output):
    """Of the first chain."""

    level: Literal["full", "partial", "none"]
    """`full` only if it starts at the best match, and each of its links was stated."""
    guessed: bool
    """Whether it rests on a link that nobody stated."""
    links: int
    guessed_links: int
    """How many of those the rules guessed, or an LLM judged."""
    reason: str


class Citation(Output):
    bead_id: UUID
    session_id: str | None
    source_turn_ids: list[str]


class Notice(Output):
    code: str
    message: str


class Answer(Output):
    ok: Literal[True] = True
    intent: Intent
    degraded: bool
    """True if the embedder was down, so that only keywords were matched."""
    anchors: list[BeadReply]
    """What the question itself matched, best first."""
    results: list[BeadReply]
    """The anchors and what the chains reached. For a query, also what weaker guesses lead to."""
    chains: list[Chain]
    citations: list[Citation]
    grounding: Grounding
    confidence: Literal["high", "medium", "low"]
    next_action: Literal["answer", "ask_clarifying"]
    warnings: list[Notice]
    hydration: Hydrated
    explain: dict[str, dict[str, float]] | None
    """On request, by anchor: what each signal gave it."""

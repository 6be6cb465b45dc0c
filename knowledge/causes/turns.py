"""A finished turn as callers send it, and the receipt that they get."""

import sys
from contextlib import suppress
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from core.schema import (
    Fraction,
    Input,
    JsonObject,
    Label,
    LocalMoment,
    Name,
    Output,
    Text,
    json_object,
)
from governance.models import Visibility
from knowledge.causes.beads import BECAUSE, Sketch
from knowledge.causes.links import Reason
from memory.models import MemoryType

MAX_TURN_BYTES = 256 * 1024


def _one_line(name: str) -> str:
    if "\n" in name:
        raise ValueError("A session's name cannot hold a line break")
    return name


SessionId = Annotated[Label, AfterValidator(_one_line)]
BeadType = Literal[
    "decision",
    "outcome",
    "lesson",
    "evidence",
    "goal",
    "hypothesis",
    "precedent",
    "design_principle",
    "reflection",
    "incident",
    "blocked",
    "tool_call",
    "context",
]
Lines = Annotated[
    list[Annotated[str, Text(2000)]],
    Field(max_length=20),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class Message(Input):
    role: Literal["user", "assistant", "other"] = "other"
    speaker: Label | None = None
    content: str


class StatedBead(Input):
    id: Label | None = Field(None, validation_alias=AliasChoices("id", "bead_id"))
    """A name for it in this request's associations. It is given an id of its own."""
    type: BeadType
    title: Annotated[str, Text(300)]
    summary: Lines = []
    detail: Annotated[str, Text(20_000)] | None = None
    because: Lines = []
    entities: Annotated[list[Label], Field(max_length=50)] = []
    source_turn_ids: Annotated[list[Label], Field(max_length=20)] = []
    """Other turns that it rests on. They are noted, and only its own is hydrated."""
    creation_role: Literal["current_turn", "derived"] | None = None
    """The main bead is the one marked `current_turn`, or else the first."""

    @model_validator(mode="after")
    def _fits_in_metadata(self) -> Self:
        json_object(self.sketch().notes)
        return self

    def sketch(self) -> Sketch:
        lines = [self.title, *self.summary, *(BECAUSE + reason for reason in self.because)]
        notes = self.model_dump(include={"entities", "source_turn_ids"}, exclude_defaults=True)
        return Sketch(MemoryType(self.type), lines, self.title, self.detail, notes)


class Association(Input):
    source_bead_id: Label
    """A memory's id, a name from `beads_create`, or `$current_turn` for the main bead."""
    relationship: Label
    target_bead_id: Label
    reason_text: Reason | None = None
    confidence: Fraction = 1.0


class BeadReview(Input):
    bead_id: UUID
    promotion_state: Literal["promoted", "default"]


class Updates(Input):
    schema_version: Literal["agent_authored_updates.v1"] = "agent_authored_updates.v1"
    beads_create: Annotated[list[StatedBead], Field(max_length=20)] = []
    associations: Annotated[list[Association], Field(max_length=100)] | None = None
    """If given, even empty, no link is guessed."""
    reviewed_beads: Annotated[list[BeadReview], Field(max_length=100)] = []

    def named_ids(self) -> list[UUID]:
        ids = [review.bead_id for review in self.reviewed_beads]
        for association in self.associations or []:
            for name in (association.source_bead_id, association.target_bead_id):
                with suppress(ValueError):
                    ids.append(UUID(name))
        return ids


class Turn(Input):
    session_id: SessionId
    turn_id: Label
    turns: Annotated[list[Message], Field(min_length=1, max_length=200)]
    metadata: JsonObject = {}
    traces: list[Any] | dict[str, Any] = []
    """Tool calls and the like. They are kept with the turn, and not searched."""
    crawler_updates: Updates = Updates()
    authoring_mode: Literal["inline", "delegated"] | None = None
    """With `inline`, no LLM is asked about this turn's links."""
    occurred_at: LocalMoment | None = None
    fleet_id: Name | None = None
    visibility: Visibility = Visibility.TEAM
    """If left out, a revision has the readers of the turn that it revises."""

    @field_validator("metadata", "traces", "crawler_updates", mode="before")
    @classmethod
    def _null_is_empty(cls, value: Any) -> Any:
        return {} if value is None else value

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        # Its size is checked on capture, which can answer 413.
        json_object(self.said(), max_bytes=sys.maxsize)
        if not any(message.content.strip() for message in self.turns):
            raise ValueError("Every message of the turn is blank")
        return self

    def said(self) -> dict[str, Any]:
        return self.model_dump(include={"turns", "traces", "metadata"})


class Quarantined(Output):
    index: int
    code: str
    message: str


class TurnReceipt(Output):
    accepted: Literal[True] = True
    ok: Literal[True] = True
    retryable: Literal[False] = False
    semantic_status: Literal["committed"] = "committed"
    event_id: UUID
    """The stored turn."""
    bead_id: UUID
    bead_ids: list[UUID]
    """The main bead, then the others."""
    duplicate: bool
    content_hash: str
    replaces_hash: str | None = None
    """If this turn was sent before with other content, that content's hash."""
    links_stated: int = 0
    links_guessed: int = 0
    links_quarantined: int = 0
    quarantined: list[Quarantined] = []
    """The associations that were not stored, and why."""

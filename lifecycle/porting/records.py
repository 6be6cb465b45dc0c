"""The records of an export. They are public: the manual's reference describes each.

A file may have been edited by hand, so whatever passes these must be safe for every reader of the
row. Text is screened where it is stored, in `kinds/`.
"""

import sys
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from django.utils import timezone
from pydantic import AfterValidator, Field, StrictBool, field_validator, model_validator

from core.actor import DELETED
from core.ids import new_id
from core.patterns import Matching
from core.schema import Fraction, Input, Label, Moment, Name, Text, json_object
from governance.keystones import Slug as RuleSlug
from governance.models import Visibility
from governance.policy import KindNames
from governance.screening import Screen, threats_in
from memory import models as stored
from memory.documents.schemas import DocId
from memory.models import SERVER_METADATA, MemoryType, Status
from memory.search.profile import Profile
from memory.writing.schemas import MAX_CONTENT_LENGTH, Count, Effort

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCKS_DIFFER_BY = timedelta(days=1)


def _past(moment: datetime) -> datetime:
    if not _EPOCH <= moment <= timezone.now() + _CLOCKS_DIFFER_BY:
        raise ValueError("Expected a time between 1970 and now")
    return moment


def _plain(label: str) -> str:
    if Screen("read").text(label) != label or threats_in({"label": label}):
        raise ValueError("It cannot hold sensitive or suspect text")
    return label


def _sized(max_bytes: int) -> AfterValidator:
    return AfterValidator(lambda value: json_object(value, max_bytes=max_bytes))


Past = Annotated[Moment, AfterValidator(_past)]
Plain = Annotated[Label, AfterValidator(_plain)]
"""A word that is stored as it is, and would mean nothing if it were masked."""
_DeletedAgent = Annotated[
    str, Matching(rf"^[^/\x00-\x1f]{{1,200}}{DELETED}$", "A deleted agent's name ends in /deleted")
]
Author = Name | Literal["fleetlore/tenant"] | _DeletedAgent
Number = Annotated[int, Field(strict=True, ge=0, le=10**9)]
Ordinal = Annotated[int, Field(strict=True, ge=1, le=10**9)]
Level = Annotated[int, Field(strict=True, ge=0, le=3)]
# Masking can make a text longer than its writer was allowed.
Short = Annotated[str, Text(10_000)]
Long = Annotated[str, Text(4 * MAX_CONTENT_LENGTH)]
Object = Annotated[dict[str, Any], _sized(4 * MAX_CONTENT_LENGTH)]
Words = Annotated[list[Plain], Field(max_length=100)]
Tags = Annotated[list[Short], Field(max_length=100)]


class Record(Input):
    pass


class Identified(Record):
    id: UUID


class Owned(Identified):
    user_id: Annotated[str, Text(1000)] | None = None


class EntityName(Input):
    """An entity's id is made from its name with the tenant's key, so the name is what travels."""

    id: UUID
    name: Short | None = None
    type: Label | None = None
    """Set where two entities have one name."""


class EntityRole(Input):
    entity: EntityName
    role: Plain


class Hold(Input):
    reasons: Words
    since_version: Ordinal
    by: Author
    supersedes_id: UUID | None = None


class Agent(Identified):
    agent_id: Name
    display_name: Short | None = None
    fleet_id: Name | None = None
    trust_level: Level
    reads_all_users: StrictBool = False
    reveals: KindNames = []
    trust_declined_at: Past | None = None
    search_profile: Profile = Profile()
    created_at: Past
    updated_at: Past


class Keystone(Identified):
    uid: UUID = Field(default_factory=new_id)
    doc_id: RuleSlug
    is_deletion: StrictBool = False
    title: Short | None = None
    content: Long | None = None
    scope: Literal["tenant", "fleet", "agent"] | None = None
    weight: Literal[0, 25, 50, 100] = 0
    fleet_id: Name | None = None
    agent_id: Author | None = None
    author_user_id: Short | None = None
    set_by: Author | None = None
    tier: Annotated[int, Field(strict=True, ge=0, le=4)]
    withdrawn_by: UUID | None = None
    created_at: Past
    updated_at: Past

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.is_deletion or (self.title and self.content and self.scope and self.weight)):
            raise ValueError("A rule needs a title, content, a scope and a weight")
        return self


class Rollback(Identified):
    agent_id: Author
    since: Moment
    until: Moment | None = None
    lifted_holds: dict[UUID, Hold] = {}
    created_at: Past
    undone_at: Past | None = None


class Change(Input):
    action: Literal["merge", "consolidate", "adjudicate"]
    memory_id: UUID | None
    source_ids: list[UUID] = []
    archived_ids: list[UUID] = []
    old_status: Status | None = None
    new_status: Status | None = None
    reason: Short


class UpkeepRun(Identified):
    kind: stored.RunKind
    dry_run: StrictBool
    trigger: Literal["manual", "scheduled"]
    agent_id: Author | None = None
    fleet_id: Name | None = None
    error: Short | None = None
    checked: Number
    changes: list[Change]
    started_at: Past
    completed_at: Past
    undone_at: Past | None = None


class Alias(Record):
    name: EntityName
    entity: EntityName
    merged_into: EntityName | None = None


class Namesake(Alias):
    memory_id: UUID


class Message(Input):
    role: Short
    speaker: Short | None = None
    content: str


class Said(Input):
    turns: Annotated[list[Message], Field(min_length=1, max_length=200)]
    traces: list[Any] | dict[str, Any] = []
    metadata: dict[str, Any] = {}

    @model_validator(mode="after")
    def _is_storable(self) -> Self:
        json_object(self.model_dump(), max_bytes=sys.maxsize)
        return self


class Source(Owned):
    kind: Literal["turn", "event"]
    agent_id: Author
    fleet_id: Name | None = None
    visibility: Visibility
    session_id: Label
    turn_id: Label
    said: Said
    said_at: Moment
    position: Count
    created_at: Past
    replaced_by: UUID | None = None


class Watermark(Owned):
    doc_id: Annotated[str, Matching(r"^wm_[0-9a-f]{40}$", "Expected wm_ and a SHA-1")]
    agent_id: Author
    fleet_id: Name | None = None
    last_seq: Annotated[int, Field(strict=True, ge=-1, lt=2**63)]
    created_at: Past
    updated_at: Past


class State(Record):
    """All that a version keeps."""

    version: Ordinal = 1
    updated_at: Past
    content: Long
    data: Object | None = None
    title: Short
    title_is_stated: StrictBool = False
    memory_type: MemoryType
    type_is_stated: StrictBool = False
    summary: Short | None = None
    tags: Tags = []
    learned_tags: Tags = []
    context: Short | None = None
    status: Status = Status.ACTIVE
    visibility: Visibility
    weight: Fraction = 0.5
    pinned: StrictBool = False
    metadata: Object = {}
    source_uri: Short | None = None
    predicate: Short | None = None
    object_value: Short | None = None
    subject_entity: EntityName | None = None
    entity_links: Annotated[list[EntityRole], Field(max_length=100)] = []
    ts_valid_start: Moment | None = None
    ts_valid_end: Moment | None = None
    expires_at: Moment | None = None
    deleted_at: Past | None = None
    corrected: StrictBool = False
    origin: Effort | None = None
    redactions: Annotated[dict[Plain, Number], Field(max_length=100)] = {}
    pii_types: Words = []
    threats: Words = []
    repeats: Literal["exact", "loose", "never"] = "exact"
    """Which later text is the same memory said again."""

    @field_validator("metadata")
    @classmethod
    def _without_server_keys(cls, metadata: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in metadata.items() if key not in SERVER_METADATA}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.status == Status.DELETED) != (self.deleted_at is not None):
            raise ValueError("The status 'deleted' and deleted_at go together")
        return self


class Chunk(Input):
    id: UUID
    content: Long
    quote: Short | None = None


class Usage(Input):
    recall_count: Count
    last_recalled_at: Past


class Window(Input):
    ids: list[UUID]
    excluded: list[UUID] = []
    token_budget: Ordinal
    max_beads: Ordinal
    promoted: Number = 0
    compacted: Number = 0


class Bead(Input):
    source_id: UUID | None = None
    promoted: StrictBool = False
    compacted: StrictBool = False
    window: Window | None = None

    @model_validator(mode="after")
    def _is_a_turn_or_a_marker(self) -> Self:
        if (self.source_id is None) == (self.window is None):
            raise ValueError("A bead has either a source_id or a window")
        return self


class Outcome(Input):
    outcome_type: Literal["success", "failure", "partial"]
    created_at: Past


class Memory(State, Owned):
    created_at: Past
    agent_id: Author
    agent_trust: Level = 1
    fleet_id: Name | None = None
    workspace: Label | None = None
    run_id: Label | None = None
    run_position: Number | None = None
    collection: Label | None = None
    doc_id: DocId | None = None
    said_at: Moment | None = None
    utc_offset: Annotated[int, Field(strict=True, gt=-1440, lt=1440)] = 0
    hold: Hold | None = None
    withdrawn_by: UUID | None = None
    settled: StrictBool = False
    """Whether it has been compared with the others."""
    chunks: Annotated[list[Chunk], Field(max_length=5000)] = []
    usage: Usage | None = None
    bead: Bead | None = None
    outcome: Outcome | None = None

    @model_validator(mode="after")
    def _is_a_document_or_not(self) -> Self:
        if len({part is None for part in (self.collection, self.doc_id, self.data)}) > 1:
            raise ValueError("A document has collection, doc_id and data, and a memory has none")
        return self


class Version(State):
    memory_id: UUID
    replaced_at: Past
    replaced_by: Author | None = None
    replaced_through: Plain
    rollback_id: UUID | None = None
    change_id: UUID | None = None
    concealed: StrictBool = False


class Link(Identified):
    source_id: UUID
    relation: stored.Relation
    target_id: UUID
    origin: stored.Origin = stored.Origin.AGENT
    confidence: Fraction = 1.0
    reason: Short | None = None
    agent_id: Author | None = None
    created_at: Past
    retracted_at: Past | None = None
    retracted_by: Author | None = None
    rollback_id: UUID | None = None


class Claim(Record):
    memory_id: UUID
    subject: Short
    qualifiers: Annotated[dict[Short, Short], Field(max_length=5)] = {}
    negated: StrictBool = False
    multi_valued: StrictBool = False
    source_id: UUID | None = None
    same_slot_as: UUID | None = None
    """The first claim with this subject, predicate and qualifiers, if that is another."""
    same_value_as: UUID | None = None


class Evidence(Identified):
    claim_id: UUID
    source_id: UUID
    source_is_as_cited: StrictBool
    turn: Number | None = None
    start: Number
    quote: Short
    sentence: Long
    said_by: Short
    role: stored.Voice
    stated_certainty: stored.Certainty
    is_echo: StrictBool = False
    agent_id: Author
    created_at: Past
    withdrawn_by: UUID | None = None


class Ruling(Identified):
    memory_id: UUID
    outcome: stored.Outcome
    other_id: UUID
    judge: stored.Judge
    decided_by: Author | None = None
    confidence: Fraction
    reason: Short
    both_are_as_judged: StrictBool
    upkeep_run_id: UUID | None = None
    created_at: Past
    ended_at: Past | None = None


class Stated(Owned):
    agent_id: Author | None = None
    fleet_id: Name | None = None
    visibility: Visibility
    created_at: Past
    withdrawn_by: UUID | None = None


class Description(Stated):
    entity: EntityName
    named: EntityName
    """The entity that it was stated for, which may have been merged into `entity` since."""
    name: Short
    entity_type: Plain
    attributes: Object = {}


class Relation(Stated):
    source: EntityName
    source_named: EntityName
    relation_type: Plain
    target: EntityName
    target_named: EntityName
    weight: Fraction = 1.0
    evidence_id: UUID | None = None

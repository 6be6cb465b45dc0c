"""The records of an export that hold skills. See `lifecycle/porting/records.py`."""

from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import Field, model_validator

from core.ids import new_id
from core.patterns import Matching
from core.schema import Fraction, Input, JsonObject, Label, Moment, Name
from fleetlore_common.skills.files import MAX_FILES
from governance.models import Visibility
from lifecycle.porting.records import (
    Author,
    Identified,
    Number,
    Ordinal,
    Past,
    Plain,
    Record,
    Short,
)
from skills import models as skills
from skills.schemas import Slug as SkillSlug
from skills.schemas import SupportFile, Verbatim


class ForgeEvidence(Input):
    fingerprint: Plain
    terms: Annotated[list[Label], Field(max_length=1000)]
    cluster_size: Number
    distinct_agents: Number
    written_by: Literal["llm", "local"]


class Skill(Input):
    id: UUID
    doc_id: SkillSlug
    weight: Fraction
    created_at: Past


class SkillVersion(Identified):
    skill: Skill
    number: Ordinal
    source: Literal["agent", "imported", "manual", "forge"]
    proposed_by: Author | None = None
    edited_by: Label | None = None
    visibility: Visibility
    fleet_id: Name | None = None
    agent_id: Author | None = None
    name: Label
    description: Verbatim
    content: Verbatim
    files: Annotated[list[SupportFile], Field(max_length=MAX_FILES)] = []
    metadata: JsonObject = {}
    target_hash: (
        Annotated[str, Matching(r"^sha256:[0-9a-f]{64}$", "Expected sha256: and a SHA-256")] | None
    ) = None
    source_ids: list[UUID] = []
    outcome_ids: list[UUID] = []
    forge_evidence: ForgeEvidence | None = None
    status: skills.Status
    reason: Short | None = None
    last_move: Plain | None = None
    moved_from: skills.Status | None = None
    moved_by: Author | None = None
    rollback_id: UUID | None = None
    created_at: Past
    updated_at: Past
    approved_at: Past | None = None
    deferred_at: Past | None = None
    quiet_until: Moment | None = None

    @model_validator(mode="after")
    def _can_be_moved_back(self) -> Self:
        if (self.last_move is None) != (self.moved_from is None):
            raise ValueError("last_move and moved_from go together")
        return self


class Use(Record):
    uid: UUID = Field(default_factory=new_id)
    outcome_id: UUID
    memory_id: UUID | None = None
    skill_version_id: UUID | None = None
    delta: Annotated[float, Field(strict=True, ge=-1, le=1)] | None = None
    withdrawn_by: UUID | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.memory_id is None) == (self.skill_version_id is None):
            raise ValueError("It names either a memory or a skill version")
        return self

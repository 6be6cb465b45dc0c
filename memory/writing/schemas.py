"""What a caller may say about a memory, through any door."""

from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, Field, InstanceOf, StrictBool, field_validator

from core.schema import (
    ForUser,
    Fraction,
    Input,
    JsonObject,
    Label,
    LocalMoment,
    Moment,
    Text,
    UserId,
)
from governance.models import Visibility
from memory.masked.known import Known
from memory.models import SERVER_METADATA, MemoryType, Status

MAX_CONTENT_LENGTH = 200_000
SERVER_ONLY_TYPES = (MemoryType.OUTCOME, MemoryType.RULE, MemoryType.INSIGHT)


def _stored_type(name: str) -> str:
    return name if name in MemoryType.values else MemoryType.FACT.value


WritableType = Annotated[
    Literal[
        "fact",
        "episode",
        "decision",
        "preference",
        "task",
        "plan",
        "action",
        "procedure",
        "lesson",
        "semantic",
        "intention",
        "commitment",
        "cancellation",
    ],
    AfterValidator(_stored_type),
]
Content = Annotated[str, Text(MAX_CONTENT_LENGTH)]
Count = Annotated[int, Field(strict=True, ge=0, lt=2**53)]


class EntityLink(Input):
    entity_id: UUID
    role: Label


class Effort(Input):
    """The work that went into learning a memory."""

    tokens_in: Count | None = None
    tokens_out: Count | None = None
    turns: Count | None = None
    source: Label | None = None


class _Attributes(ForUser):
    title: Annotated[str, Text(300)] | None = None
    """Drawn from the content if left out."""
    memory_type: WritableType | None = None
    """Drawn from the wording if left out. The last four are stored as `fact`."""
    status: Status | None = None
    visibility: Visibility | None = None
    weight: Fraction | None = None
    pinned: StrictBool | None = None
    """A pinned memory does not fade in rank, and no clean-up archives it."""
    metadata: JsonObject | None = None
    source_uri: Annotated[str, Text(2000)] | None = None
    predicate: Label | None = None
    object_value: Annotated[str, Text(2000)] | None = None
    ts_valid_start: Moment | None = None
    """When it happened, or became true."""
    ts_valid_end: Moment | None = None
    expires_at: Moment | None = None
    """From this time the memory is deleted."""
    subject_entity_id: UUID | None = None
    entity_links: Annotated[list[EntityLink], Field(max_length=100)] | None = None

    @field_validator("metadata")
    @classmethod
    def _without_server_keys(cls, metadata: dict[str, Any] | None) -> dict[str, Any] | None:
        """Dropped, not refused, so that metadata can be read, changed and sent back."""
        return metadata and {k: v for k, v in metadata.items() if k not in SERVER_METADATA}


class Draft(_Attributes):
    content: Content
    run_id: Label | None = None
    """Memories of one conversation or task share this."""
    workspace: Label | None = None
    """The project or repository that it belongs to. It never decides who may read."""
    supersedes_id: UUID | None = None
    """A memory that this one replaces, and which becomes `outdated`. This one has the same
    readers, unless it names others."""
    derived_from: Annotated[list[UUID], Field(max_length=100)] = []
    """Its sources. It is kept as narrow as they are, and is rolled back with them."""
    ts_valid_start: LocalMoment | None = None
    """When it happened, or became true."""
    reference_datetime: LocalMoment | None = None
    """When the content was said, if that was not now. Its offset says whose day "today" is."""
    write_mode: Literal["fast", "strong", "auto"] = "fast"
    """With the embedder down, `strong` fails; the others store, and embed later."""
    origin: Effort | None = None

    @field_validator("status")
    @classmethod
    def _not_deleted(cls, status: Status | None) -> Status | None:
        if status == Status.DELETED:
            raise ValueError("A new memory cannot be deleted already")
        return status

    def compared_text(self) -> str:
        """What a later write must equal to be a repeat."""
        return self.content


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


class Edit(_Attributes):
    """Fields that are left out stay as they are; null clears those that may be empty."""

    content: Content | None = None
    metadata_mode: Literal["merge", "replace"] = "merge"
    expected_version: Count | None = None
    """If given, the edit fails with 409 unless the memory still has this version."""
    reassign_to: UserId | None = None
    """For the tenant: the end user whose it is from now on, with its turn and all derived."""

    @field_validator("content", "memory_type", "status", "visibility", "weight", "pinned")
    @classmethod
    def _not_null(cls, value: Any) -> Any:
        if value is None:
            raise ValueError("Cannot be null")
        return value


class DocumentDraft(Draft):
    collection: str
    doc_id: str
    data: dict[str, Any]


class DocumentEdit(Edit):
    data: dict[str, Any]


class DrawnDraft(Draft):
    """One that the server has drawn from other text."""

    occasion: str = ""
    """The same words on another occasion are no repeat."""
    known: InstanceOf[Known] | None = None
    """What its placeholders stand for, if that text was masked already."""

    def compared_text(self) -> str:
        return self.occasion + self.content


class ServerDraft(DrawnDraft):
    """For the types that only the server writes."""

    memory_type: MemoryType  # type: ignore[assignment]
    continues_a_turn: bool = False
    """Whether it has the same place in its run as the draft before it."""

    def with_notes(self, notes: dict[str, Any]) -> Self:
        """They do not count towards the size of the caller's metadata."""
        return self.model_copy(update={"metadata": (self.metadata or {}) | notes})

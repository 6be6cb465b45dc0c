"""What agents write and read."""

from collections.abc import Iterator
from dataclasses import field
from datetime import datetime
from typing import Any, overload

from fleetlore_client.results._base import Result


class _MemoryState(Result):
    version: int
    title: str
    content: str
    content_hash: str
    memory_type: str
    summary: str | None
    tags: list[str]
    learned_tags: list[str]
    context: str | None
    status: str
    visibility: str
    weight: float
    pinned: bool
    metadata: dict[str, Any]
    source_uri: str | None
    predicate: str | None
    object_value: str | None
    subject_entity_id: str | None
    entity_links: list[dict[str, Any]]
    ts_valid_start: datetime | None
    ts_valid_end: datetime | None
    expires_at: datetime | None
    updated_at: datetime
    deleted_at: datetime | None
    vaulted: list[str] = field(default_factory=list)
    """The kinds of its masked values that `memories.reveal` can give."""


class RevealedValue(Result):
    kind: str
    value: str
    field: str
    place: int
    """Which of that field's placeholders it is, from 0."""


class Revealed(Result):
    memory_id: str
    values: list[RevealedValue]
    texts: dict[str, str]
    """Each field that has one of the values, with those put back."""


class MergedCopy(Result):
    id: str
    agent_id: str
    source_uri: str | None
    run_id: str | None
    created_at: datetime


class Memory(_MemoryState):
    """A memory as it is stored, so after redaction. Only a search's hits have scores."""

    id: str
    agent_id: str
    agent_trust: int
    agent_display_name: str | None
    user_id: str | None = None
    fleet_id: str | None
    created_at: datetime
    said_at: datetime
    run_id: str | None
    workspace: str | None
    system_metadata: dict[str, Any]
    threats: list[str]
    held_for: list[str]
    derived_from: list[str]
    quote: str | None
    embedding_pending: bool
    supersedes_id: str | None
    superseded_by: str | None
    perhaps_replaced_by: str | None
    perhaps_replaced_at: datetime | None
    conflicts_with: list[str]
    merged_from: list[MergedCopy]
    recall_count: int
    last_recalled_at: datetime | None
    similarity: float | None
    score: float | None
    relevance: float | None
    weak: bool
    lacks: list[str]
    copies: int
    score_parts: dict[str, float] | None
    injected: bool
    confidence: float | None
    is_inferred: bool


class MemoryVersion(_MemoryState):
    replaced_at: datetime | None
    replaced_by: str | None
    replaced_through: str | None


class Contradiction(Result):
    """`direction` is how the memory asked about stands to this one."""

    memory_id: str
    status: str
    reason: str
    explanation: str | None
    content_preview: str
    direction: str
    created_at: datetime


class StatusChange(Result):
    memory_id: str
    old_status: str
    new_status: str


class MemoryCounts(Result):
    """Only `include_deleted` gives the last two."""

    total: int
    by_type: dict[str, int]
    by_agent: dict[str, int]
    by_status: dict[str, int]
    deleted: int | None = None
    total_including_deleted: int | None = None


class BulkItem(Result):
    index: int
    status: str
    id: str | None
    duplicate_of: str | None
    error: str | None
    error_code: str | None


class BulkReport(Result):
    created: int
    duplicates: int
    errors: int
    results: list[BulkItem]


class Caveat(Result):
    code: str
    message: str
    details: dict[str, Any] | None


class SearchResults(Result):
    """The hits, best first. Iterate or index it like a list."""

    items: list[Memory]
    recall_tracked: bool
    degraded: bool
    warnings: list[Caveat] | None
    diagnostic: dict[str, Any] | None

    def __iter__(self) -> Iterator[Memory]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    @overload
    def __getitem__(self, index: int) -> Memory: ...
    @overload
    def __getitem__(self, index: slice) -> list[Memory]: ...
    def __getitem__(self, index: int | slice) -> Memory | list[Memory]:
        return self.items[index]


class Recall(Result):
    """`summary` is text for a prompt, and `citations` has the id behind its [1], [2] and so on."""

    query: str
    summary: str
    is_brief: bool
    citations: list[str]
    tokens: int
    history_tokens: int
    memories: list[Memory]
    degraded: bool
    warnings: list[Caveat] | None
    diagnostic: dict[str, Any] | None


class _Adjustment(Result):
    old_weight: float
    new_weight: float
    delta: float


class MemoryAdjustment(_Adjustment):
    memory_id: str


class SkillAdjustment(_Adjustment):
    doc_id: str


class ProposedRule(Result):
    rule_memory_id: str
    condition: str
    action: str
    confidence: float


class OutcomeReport(Result):
    outcome_id: str
    outcome_type: str
    scope: str
    weight_adjustments: list[MemoryAdjustment]
    skill_adjustments: list[SkillAdjustment]
    weight_adjustment_skipped_reason: str | None
    out_of_scope_count: int
    rules_generated: list[ProposedRule]
    rule_skipped_reason: str | None


class Document(Result):
    id: str
    collection: str
    doc_id: str
    data: dict[str, Any]
    fleet_id: str | None
    agent_id: str | None
    user_id: str | None = None
    visibility: str
    created_at: datetime
    updated_at: datetime


class DocumentMatch(Result):
    collection: str
    doc_id: str
    data: dict[str, Any]
    user_id: str | None = None
    similarity: float | None


class Collection(Result):
    name: str
    count: int


class Keystone(Result):
    id: str
    doc_id: str
    fleet_id: str | None
    data: dict[str, Any]
    created_at: datetime
    updated_at: datetime


class Fact(Result):
    """What an ingest proposes to store. Edit one with `dataclasses.replace`."""

    content: str
    suggested_type: str | None = None
    source_uri: str | None = None
    salience: float | None = None
    section: str | None = None
    page: int | None = None
    quote: str | None = None
    masked: str | None = None
    """What its placeholders stand for, encrypted."""
    doc_hash: str | None = None
    passage: str | None = None


class IngestPreview(Result):
    facts: list[Fact]
    url: str | None
    format: str
    content_length: int
    doc_hash: str
    sections: int
    warnings: list[Caveat] | None


class FactFailure(Result):
    index: int
    code: str
    message: str


class IngestReport(Result):
    run_id: str
    url: str | None
    facts_extracted: int
    memories_created: int
    memory_ids: list[str]
    skipped_duplicates: int
    errored: int
    errors: list[FactFailure]
    outdated_ids: list[str] = field(default_factory=list)
    """The source's passages that its file no longer has."""
    warnings: list[Caveat] | None = None

"""The keyword options of calls. Names and meanings are the API's, and so are the defaults."""

from datetime import datetime
from typing import Any, Literal, Required, TypedDict

Visibility = Literal["scope_agent", "scope_team", "scope_org"]
Scope = Literal["agent", "fleet", "all"]
Status = Literal[
    "active", "pending", "confirmed", "cancelled", "outdated", "conflicted", "archived", "deleted"
]
WritableType = Literal[
    "fact", "episode", "decision", "preference", "task", "plan", "action", "procedure", "lesson"
]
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
MemoryType = Literal[WritableType, BeadType, "rule", "insight", "session_start", "checkpoint"]
UpkeepKind = Literal["crystallize", "dream", "readjudicate"]
Relation = Literal[
    "supersedes",
    "derived_from",
    "caused_by",
    "blocked_by",
    "led_to",
    "enables",
    "unblocks",
    "supports",
    "resolves",
    "diagnoses",
    "invalidates",
    "refines",
    "follows",
    "contradicts",
    "associated_with",
    "duplicates",
    "part_of",
    "generalizes",
    "similar_pattern",
    "applies_pattern_of",
    "reveals_bias",
    "constraint_transformed_into",
]


class EntityLink(TypedDict):
    entity_id: str
    role: str


class EntityFilters(TypedDict, total=False):
    search: str | None
    entity_type: str | None
    fleet_id: str | None
    memory_id: str | None


class Audience(TypedDict, total=False):
    fleet_id: str | None
    visibility: Visibility


class _MemoryFields(TypedDict, total=False):
    user_id: str | None
    title: str | None
    memory_type: WritableType | None
    status: Status | None
    visibility: Visibility | None
    weight: float | None
    pinned: bool | None
    metadata: dict[str, Any] | None
    source_uri: str | None
    predicate: str | None
    object_value: str | None
    subject_entity_id: str | None
    entity_links: list[EntityLink] | None
    ts_valid_start: datetime | None
    ts_valid_end: datetime | None
    expires_at: datetime | None


class _DraftFields(_MemoryFields, total=False):
    run_id: str | None
    workspace: str | None
    supersedes_id: str | None
    derived_from: list[str]
    reference_datetime: datetime | None
    write_mode: Literal["fast", "strong", "auto"]
    origin: dict[str, Any] | None


class Draft(_DraftFields, total=False):
    """An item of `remember_many`."""

    content: Required[str]


class RememberOptions(_DraftFields, total=False):
    fleet_id: str | None
    persist: bool


class Placement(TypedDict, total=False):
    fleet_id: str | None
    visibility: Visibility | None


class MemoryChanges(_MemoryFields, total=False):
    content: str
    metadata_mode: Literal["merge", "replace"]
    expected_version: int | None
    reassign_to: str | None


class _CommonFilters(TypedDict, total=False):
    user_id: str | None
    written_by: str | None
    visibility: Visibility | None
    exclude_memory_types: list[MemoryType]
    run_id: str | None
    workspace: str | None
    source_uri: str | None
    parent_id: str | None
    weight_min: float | None
    weight_max: float | None
    created_after: datetime | None
    created_before: datetime | None
    metadata_filter: dict[str, Any] | None


class MemoryFilters(_CommonFilters, total=False):
    fleet_id: str | None
    memory_type: MemoryType | None
    status: Status | None
    scope: Scope | None
    masked_value: str | None


class CountOptions(MemoryFilters, total=False):
    include_deleted: bool
    include_chunks: bool


class Ordering(TypedDict, total=False):
    sort: Literal["created_at", "updated_at", "weight", "recall_count"]
    order: Literal["asc", "desc"]


class ListOptions(CountOptions, Ordering):
    pass


class SearchOptions(_CommonFilters, total=False):
    top_k: int | None
    fleet_ids: list[str] | None
    memory_type_filter: MemoryType | None
    status_filter: Status | None
    valid_at: datetime | None
    known_at: datetime | None
    reference_datetime: datetime | None
    min_relevance: float | None
    min_similarity: float | None
    semantic_mode: Literal["required", "degraded_allowed"] | None
    rerank: bool
    diagnostic: bool


class RecallOptions(SearchOptions, total=False):
    token_budget: int
    brief: bool


class OutcomeOptions(TypedDict, total=False):
    related_ids: list[str] | None
    skills: list[str]
    run_id: str | None
    scope: Scope
    fleet_id: str | None


class DocumentQuery(TypedDict, total=False):
    where: dict[str, Any]
    order_by: str | None
    order: Literal["asc", "desc"]
    fleet_id: str | None


class DocumentSearchOptions(TypedDict, total=False):
    min_relevance: float | None
    collection: str | None
    fleet_id: str | None
    top_k: int


class PreviewOptions(TypedDict, total=False):
    content: str | None
    file: bytes | None
    url: str | None
    format: Literal["markdown", "text", "csv", "html", "pdf", "docx", "xlsx", "pptx"] | None
    encoding: str | None
    source_uri: str | None
    focus: str | None
    use_llm: bool
    fleet_id: str | None


class CommitOptions(Placement, total=False):
    url: str | None
    run_id: str | None
    doc_hash: str | None


class KeystoneFields(TypedDict, total=False):
    title: Required[str]
    content: Required[str]
    scope: Required[Literal["tenant", "fleet", "agent"]]
    weight: Required[Literal["low", "med", "high"]]
    fleet_id: str | None
    agent_id: str | None
    author_user_id: str | None


class RotationOptions(TypedDict, total=False):
    expires_at: datetime | None
    """None for never. Left out, the new key lasts as long as the old one was issued for."""


class KeyOptions(TypedDict, total=False):
    label: str | None
    expires_at: datetime | None
    read_only: bool


class AgentKeyOptions(KeyOptions, total=False):
    user_id: str | None
    display_name: str | None
    initial_trust: int
    initial_fleet: str | None


class SearchKnobs(TypedDict, total=False):
    top_k: int | None
    min_similarity: float | None
    min_relevance: float | None
    fts_weight: float | None
    similarity_blend: float | None
    freshness_floor: float | None
    freshness_decay_days: int | None
    freshness_reference: int | None
    recall_boost_cap: float | None
    recall_decay_window_days: int | None
    graph_max_hops: int | None
    activation_weight: float | None
    workspace_weight: float | None


class AuditFilters(TypedDict, total=False):
    action: str | None
    agent_id: str | None
    key_id: str | None
    person: str | None
    request_id: str | None
    resource_id: str | None
    resource_type: str | None
    since: datetime | None
    until: datetime | None


class ChangeFilters(TypedDict, total=False):
    actor: str | None
    kind: (
        Literal[
            "edit",
            "status",
            "archive",
            "delete",
            "restore",
            "bulk",
            "write",
            "link",
            "ingest",
            "expiry",
            "retention",
            "review",
            "ruling",
            "upkeep",
            "cleanup",
            "skill",
            "keystone",
            "agent",
            "settings",
            "rollback",
            "undo",
        ]
        | None
    )
    thing: str | None
    since: datetime | None
    until: datetime | None


class RecallLogFilters(TypedDict, total=False):
    agent_id: str | None
    memory_id: str | None
    since: datetime | None


class Message(TypedDict, total=False):
    content: Required[str]
    role: Literal["user", "assistant", "other"]
    speaker: str | None


class StatedBead(TypedDict, total=False):
    type: Required[BeadType]
    title: Required[str]
    id: str | None
    summary: list[str]
    detail: str | None
    because: list[str]
    entities: list[str]
    source_turn_ids: list[str]
    creation_role: Literal["current_turn", "derived"] | None


class Association(TypedDict, total=False):
    """An end is a memory's id, a stated bead's `id`, or `$current_turn`."""

    source_bead_id: Required[str]
    relationship: Required[str]
    target_bead_id: Required[str]
    reason_text: str | None
    confidence: float


class BeadReview(TypedDict):
    bead_id: str
    promotion_state: Literal["promoted", "default"]


class TurnUpdates(TypedDict, total=False):
    beads_create: list[StatedBead]
    associations: list[Association] | None
    reviewed_beads: list[BeadReview]


class CaptureOptions(TypedDict, total=False):
    user_id: str | None
    metadata: dict[str, Any]
    authoring_mode: Literal["inline", "delegated"] | None
    fleet_id: str | None
    visibility: Visibility


class TurnOptions(CaptureOptions, total=False):
    traces: list[Any] | dict[str, Any]
    crawler_updates: TurnUpdates
    occurred_at: datetime | None


class Hydration(TypedDict, total=False):
    turn_sources: Literal["cited_turns", "cited_turns_plus_adjacent"] | None
    max_beads: int
    adjacent_before: int | None
    adjacent_after: int | None


class TimeRange(TypedDict, total=False):
    start: datetime | None
    end: datetime | None


class Facets(TypedDict, total=False):
    bead_types: list[MemoryType]
    must_terms: list[str]
    avoid_terms: list[str]
    time_range: TimeRange
    include_superseded: bool


class AnchorOptions(Facets, total=False):
    k: int


class TraceOptions(TypedDict, total=False):
    anchor_ids: list[str]
    direction: Literal["causes", "effects", "both"] | None
    k: int
    max_depth: int
    hydration: Hydration | None


class ExecuteOptions(TypedDict, total=False):
    intent: Literal["causal", "what_changed", "when", "remember"] | None
    k: int
    grounding_mode: Literal["search_only", "prefer_grounded", "require_grounded"]
    facets: Facets
    as_of: datetime | None
    hydration: Hydration | None


class EffortOptions(TypedDict, total=False):
    effort: Literal["low", "medium", "high"]
    speaker: str | None
    as_of: datetime | None


class StartOptions(TypedDict, total=False):
    source: str | None
    max_items: int


class FlushOptions(TypedDict, total=False):
    source: str | None
    promote: bool
    token_budget: int
    max_beads: int


class LinkFilters(TypedDict, total=False):
    memory_id: str | None
    relation: Relation | None
    origin: Literal["agent", "model", "heuristic"] | None


class TranscriptEvent(TypedDict, total=False):
    seq: Required[int]
    ts: Required[datetime]
    role: Required[str]
    kind: Required[str]
    content: Required[str]
    session_id: str | None
    tool: str | None
    outcome: str | None


class TranscriptOptions(TypedDict, total=False):
    cursor_from: int
    cursor_to: int
    fleet_id: str | None
    command_id: str | None


class RulingFilters(TypedDict, total=False):
    memory_id: str | None
    outcome: (
        Literal[
            "replaced", "suspected", "conflict", "merged", "consolidated", "overruled", "kept_both"
        ]
        | None
    )


class ClaimOptions(TypedDict, total=False):
    negated: bool
    multi_valued: bool
    qualifiers: dict[str, str]
    start: int | None
    said_by: str | None
    role: Literal["user", "tool", "agent", "assistant", "document"] | None
    certainty: Literal["certain", "hedged", "hearsay", "planned", "asked", "inferred"]
    valid_from: datetime | None
    visibility: Visibility | None
    fleet_id: str | None


class ClaimFilters(TypedDict, total=False):
    subject: str | None
    predicate: str | None
    status: Status | None


class LeaveOut(TypedDict, total=False):
    """What an erasure's preview listed, and is to stay."""

    spellings: list[str]
    ids: list[str]


class ErasureSelector(TypedDict, total=False):
    user_id: str | None
    memory_ids: list[str] | None
    source_id: str | None
    source_uri: str | None
    run_id: str | None
    agent_id: str | None
    entity_id: str | None
    phrase: str | None
    created_after: datetime | None
    created_before: datetime | None

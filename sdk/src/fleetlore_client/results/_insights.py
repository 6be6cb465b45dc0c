from typing import Any

from fleetlore_client.results._base import Result


class Finding(Result):
    type: str
    headline: str
    what_happened: str
    why_it_matters: str
    recommended_action: str
    confidence: float
    related_memory_ids: list[str]
    insight_memory_id: str | None


class InsightReport(Result):
    focus: str
    scope: str
    memories_analyzed: int
    findings: list[Finding]
    summary: str
    insight_memory_ids: list[str]
    gate_rejected: int


class HealthSummary(Result):
    overall_score: int
    critical: int
    warning: int
    info: int


class MemoryHygiene(Result):
    open_conflicts: int
    conflicted_memories: int
    duplicates_waiting: int
    past_valid_time: int
    held_memories: int


class UpkeepHealth(Result):
    live_memories: int
    unsettled_memories: int
    missing_vectors: int
    failed_jobs: int | None
    recent_rulings: dict[str, int]
    embedder: dict[str, Any] | None = None


class MemoryUse(Result):
    recalls: int
    unused_memories: int
    unused_share: float
    pinned_memories: int
    pinned_share: float


class HealthIssue(Result):
    code: str
    severity: str
    title: str
    description: str
    count: int
    penalty: int
    affected_ids: list[str]
    remedy: dict[str, Any] | None = None


class HealthReport(Result):
    summary: HealthSummary
    hygiene: MemoryHygiene
    health: UpkeepHealth
    usage_data: MemoryUse
    issues: list[HealthIssue]
    is_estimated: bool = False

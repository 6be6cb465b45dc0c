"""Runs as callers see them."""

from datetime import datetime
from typing import Literal, Self
from uuid import UUID

from core.schema import Output, TenantOutput
from knowledge.cleanups.chores import RunChange
from knowledge.insights.health import (
    HealthIssue,
    HealthSummary,
    MemoryHygiene,
    MemoryUse,
    UpkeepHealth,
)
from memory.models import RunKind, UpkeepRun

RunStatus = Literal["running", "completed", "failed", "undone"]


class _Run(TenantOutput):
    id: UUID
    fleet_id: str | None
    trigger: str
    dry_run: bool
    status: RunStatus
    error: str | None
    started_at: datetime
    completed_at: datetime | None
    duration_ms: int | None


class UpkeepRunReply(_Run):
    kind: RunKind
    agent_id: str | None
    """Who asked for it; null for the tenant."""
    checked: int
    changes: list[RunChange]


class ReportHeading(_Run):
    summary: HealthSummary | None = None
    """Null while it runs."""

    @classmethod
    def of(cls, run: UpkeepRun) -> Self:
        fields = {name: getattr(run, name) for name in _Run.model_fields}
        merged = sum(len(change["archived_ids"]) for change in run.changes)
        merges = {"memories_checked": run.checked, "memories_archived": merged}
        crystallization = merges | {"clusters_found": len(run.changes), "changes": run.changes}
        return cls.model_validate(
            fields | (run.health or {}) | {"crystallization": crystallization}
        )


class Crystallization(Output):
    memories_checked: int
    clusters_found: int
    memories_archived: int
    changes: list[RunChange]


class CrystallizeReport(ReportHeading):
    hygiene: MemoryHygiene | None = None
    health: UpkeepHealth | None = None
    usage_data: MemoryUse | None = None
    issues: list[HealthIssue] = []
    crystallization: Crystallization

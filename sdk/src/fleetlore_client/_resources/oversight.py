import builtins
from datetime import datetime
from typing import Literal, Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call, paged
from fleetlore_client._requests import (
    Pages,
    Request,
    before_last,
    by_cursor,
    segment,
)


class ReviewQueue(Resource[C]):
    @paged
    def list(
        self,
        *,
        state: Literal["held", "flagged"] = "held",
        page_size: int = 100,
        **ordering: Unpack[options.Ordering],
    ) -> Pages[results.Memory]:
        """The memories that await a decision."""
        query = {"state": state, "limit": page_size, **ordering}
        return Pages(Request("GET", "/review-queue", query=query, pick="items"), by_cursor)

    @call
    def approve(
        self, memory_id: str, *, expected_version: int | None = None
    ) -> Request[results.Memory]:
        """Release a held memory, or clear its flag."""
        path = f"/review-queue/{segment(memory_id)}/approve"
        return Request("POST", path, body={"expected_version": expected_version})

    @call
    def reject(
        self, memory_id: str, *, expected_version: int | None = None
    ) -> Request[results.Memory]:
        """Delete the memory or, if an edit put it in the queue, take that edit back."""
        path = f"/review-queue/{segment(memory_id)}/reject"
        return Request("POST", path, body={"expected_version": expected_version})


class Rollbacks(Resource[C]):
    @call
    def create(
        self, agent_id: str, *, since: datetime, dry_run: bool, until: datetime | None = None
    ) -> Request[results.RollbackReport]:
        """Take back what an agent has done since then or, in a dry run, show what that is."""
        body = {"since": since, "until": until, "dry_run": dry_run}
        return Request("POST", f"/agents/{segment(agent_id)}/rollback", body=body)

    @call
    def list(self) -> Request[builtins.list[results.Rollback]]:
        """The tenant's rollbacks."""
        return Request("GET", "/rollbacks")

    @call
    def undo(self, rollback_id: str) -> Request[results.UndoneRollback]:
        """Bring back what a rollback took."""
        return Request("POST", f"/rollbacks/{segment(rollback_id)}/undo")


class AuditLog(Resource[C]):
    @paged
    def list(
        self, *, page_size: int = 100, **filters: Unpack[options.AuditFilters]
    ) -> Pages[results.AuditEntry]:
        """What happened in the tenant, newest first."""
        query = {"limit": page_size, **filters}
        return Pages(Request("GET", "/audit-log", query=query), before_last("seq"))

    @call
    def verify(
        self, *, after_seq: int | None = None, limit: int | None = None
    ) -> Request[results.AuditVerification]:
        """Check the hash chain. To go on from a `truncated` answer, give its `head_seq`."""
        return Request("GET", "/audit-log/verify", query={"after_seq": after_seq, "limit": limit})


class RecallLog(Resource[C]):
    @paged
    def list(
        self, *, page_size: int = 100, **filters: Unpack[options.RecallLogFilters]
    ) -> Pages[results.RecallLogEntry]:
        """Who was given which memories, newest first."""
        query = {"limit": page_size, **filters}
        return Pages(Request("GET", "/recall-log", query=query), before_last("id"))

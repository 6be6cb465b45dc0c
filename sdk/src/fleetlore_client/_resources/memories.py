import builtins
from collections.abc import Iterable
from typing import Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import C, Resource, call, paged
from fleetlore_client._requests import (
    Pages,
    Request,
    by_cursor,
    segment,
)


class Memories(Resource[C]):
    @call
    def get(self, memory_id: str) -> Request[results.Memory]:
        """One memory."""
        return Request("GET", f"/memories/{segment(memory_id)}")

    @paged
    def list(
        self, *, page_size: int = 100, **filters: Unpack[options.ListOptions]
    ) -> Pages[results.Memory]:
        """The memories that the caller may see, newest first."""
        query = {"limit": page_size, **filters}
        return Pages(Request("GET", "/memories", query=query, pick="items"), by_cursor)

    @call
    def count(self, **filters: Unpack[options.CountOptions]) -> Request[results.MemoryCounts]:
        """Count what `list` gives."""
        return Request("GET", "/memories/stats", query=filters)

    @call
    def update(
        self, memory_id: str, **changes: Unpack[options.MemoryChanges]
    ) -> Request[results.Memory]:
        """Change the fields given, making a new version. None clears a field."""
        return Request("PATCH", f"/memories/{segment(memory_id)}", body=changes)

    @call
    def set_status(self, memory_id: str, status: options.Status) -> Request[results.StatusChange]:
        """Move a memory to any status."""
        return Request("PATCH", f"/memories/{segment(memory_id)}/status", body={"status": status})

    @call
    def versions(self, memory_id: str) -> Request[builtins.list[results.MemoryVersion]]:
        """What the memory has said over time."""
        return Request("GET", f"/memories/{segment(memory_id)}/versions")

    @call
    def reveal(
        self,
        memory_id: str,
        *,
        kinds: builtins.list[str] | None = None,
        reason: str | None = None,
        turn: bool = False,
    ) -> Request[results.Revealed]:
        """Its values that are in the vault. This takes a right, and is audited."""
        body = {"kinds": kinds, "reason": reason, "turn": turn}
        return Request("POST", f"/memories/{segment(memory_id)}/reveal", body=body)

    @call
    def contradictions(self, memory_id: str) -> Request[builtins.list[results.Contradiction]]:
        """What it replaced, and what replaced it."""
        # The reply's other fields say the same, under names that Caura has the wrong way round.
        path = f"/memories/{segment(memory_id)}/contradictions"
        return Request("GET", path, pick="contradictions")

    @call
    def delete(self, memory_id: str) -> Request[None]:
        """Take a memory out of every read. The tenant can restore it."""
        return Request("DELETE", f"/memories/{segment(memory_id)}")

    @call
    def delete_many(self, ids: Iterable[str]) -> Request[int]:
        """Delete up to 1,000 memories, and return how many the caller could."""
        return Request("POST", "/memories/bulk-delete", body={"ids": [*ids]}, pick="deleted")

    @call
    def delete_matching(
        self, *, exclude_ids: Iterable[str] = (), **filters: Unpack[options.MemoryFilters]
    ) -> Request[None]:
        """Delete what `list` gives for the same filters. At least one is needed."""
        if unset := [name for name, value in filters.items() if value is None]:
            raise ValueError(f"{unset[0]} is None, which would match every memory.")
        return Request("DELETE", "/memories", query=filters, body={"exclude_ids": [*exclude_ids]})

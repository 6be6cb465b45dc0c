"""Exact repeats. Text that is merely similar is never refused or merged."""

from core.digests import private_digest
from core.errors import Conflict
from memory.models import Memory


class Duplicate(Conflict):
    code = "DUPLICATE_MEMORY"

    def __init__(self, original: Memory, attempt_key: str | None = None) -> None:
        super().__init__(
            f"Duplicate memory exists: {original.id}",
            reason="exact_content_hash",
            existing_id=original.id,
            existing_status=original.status,
        )
        self.original = original
        self.attempt_key = attempt_key


class RepeatedAttempt(Duplicate):
    """A retry of a bulk item that was stored the first time."""


def content_digest(unredacted: str) -> str:
    return private_digest("content", unredacted.strip())


def duplicate_key(memory: Memory) -> str:
    """It includes the author, so a repeat can only ever point at the writer's own memory.

    A document's is its name, which only one can have at a time.
    """
    if memory.doc_id is not None:
        return private_digest("document", memory.collection, memory.doc_id)
    return private_digest(
        "duplicate",
        memory.content_digest,
        memory.agent_id,
        memory.fleet_id,
        memory.run_id,
        memory.ts_valid_start,
    )

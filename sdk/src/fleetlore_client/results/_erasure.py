"""Erasures and legal holds."""

from datetime import datetime

from fleetlore_client.results._base import Result


class DoomedMemory(Result):
    id: str
    agent_id: str
    why: str
    content_preview: str
    spellings: list[str]


class DoomedRow(Result):
    id: str
    kind: str
    content_preview: str
    spellings: list[str]


class ErasurePreview(Result):
    digest: str
    counts: dict[str, int]
    spellings: dict[str, int]
    memories: list[DoomedMemory]
    others: list[DoomedRow]
    unmatched_masked: int = 0
    """Memories that stay, though a placeholder in them may stand for the phrase."""
    warnings: list[str]


class ErasureReceipt(Result):
    """Its times stay text, since the signature covers them as they are."""

    erasure_id: str
    tenant_id: str
    requested_at: str
    completed_at: str
    selected_by: list[str]
    counts: dict[str, int]
    algorithm: str
    public_key: str
    signature: str


class Erasure(Result):
    id: str
    status: str
    selected_by: list[str]
    counts: dict[str, int]
    rebuilt_ids: list[str]
    requested_at: datetime
    completed_at: datetime | None
    receipt: ErasureReceipt | None


class LegalHold(Result):
    reason: str
    placed_at: datetime

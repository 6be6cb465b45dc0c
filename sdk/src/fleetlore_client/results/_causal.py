"""Turns, the beads that they yield, and the links between memories."""

from datetime import datetime
from typing import Any

from fleetlore_client.results._base import Result


class Bead(Result):
    """A memory as causal calls show it. Only what a question matched has a `score`."""

    id: str
    type: str
    status: str
    title: str
    content: str
    summary: list[str]
    detail: str | None
    because: list[str]
    entities: list[str]
    session_id: str | None
    source_turn_ids: list[str]
    agent_id: str
    agent_trust: int
    threats: list[str]
    occurred_at: datetime
    promoted: bool
    compacted: bool
    perhaps_replaced_by: str | None
    perhaps_replaced_at: datetime | None
    score: float | None


class Link(Result):
    """Reads as "source RELATION target"."""

    id: str
    source_id: str
    relation: str
    target_id: str
    origin: str
    confidence: float
    reason: str | None
    agent_id: str | None
    created_at: datetime


class QuarantinedLink(Result):
    index: int
    code: str
    message: str


class TurnReceipt(Result):
    event_id: str
    bead_id: str
    bead_ids: list[str]
    duplicate: bool
    content_hash: str
    replaces_hash: str | None
    links_stated: int
    links_guessed: int
    links_quarantined: int
    quarantined: list[QuarantinedLink]


class Turn(Result):
    """What was said, after redaction."""

    id: str
    session_id: str
    turn_id: str
    agent_id: str
    occurred_at: datetime
    turns: list[dict[str, Any]]
    traces: list[Any] | dict[str, Any]
    metadata: dict[str, Any]
    threats: list[str]


class HydratedBead(Result):
    bead: Bead
    turn: Turn | None
    before: list[Turn]
    after: list[Turn]


class Hydrated(Result):
    status: str
    items: list[HydratedBead]


class Chain(Result):
    """It runs from an anchor to the root cause, or to the last effect."""

    direction: str
    path: list[str]
    beads: list[Bead]
    edges: list[Link]
    score: float


class Grounding(Result):
    """Of the first chain. `level` is `full` only if each of its links was stated."""

    level: str
    guessed: bool
    reason: str
    links: int = 0
    guessed_links: int = 0


class Citation(Result):
    bead_id: str
    session_id: str | None
    source_turn_ids: list[str]


class Notice(Result):
    code: str
    message: str


class Answer(Result):
    intent: str
    degraded: bool
    anchors: list[Bead]
    results: list[Bead]
    chains: list[Chain]
    citations: list[Citation]
    grounding: Grounding
    confidence: str
    next_action: str
    warnings: list[Notice]
    hydration: Hydrated
    explain: dict[str, dict[str, float]] | None


class ContinuityRecord(Result):
    id: str
    type: str
    status: str
    title: str
    summary: list[str]
    perhaps_replaced_by: str | None
    perhaps_replaced_at: datetime | None


class TokenBudget(Result):
    token_budget: int
    tokens: int


class Continuity(Result):
    """`text` is the records quoted as data for a prompt, and is empty if there are none."""

    authority: str
    records: list[ContinuityRecord]
    included_bead_ids: list[str]
    text: str
    meta: TokenBudget


class StartedSession(Continuity):
    bead_id: str
    created: bool


class FlushResult(Result):
    included_bead_ids: list[str]
    excluded_bead_ids: list[str]
    promoted: int
    compacted: int


class FlushedSession(Result):
    skipped: bool
    flush_tx_id: str
    checkpoint_bead_id: str | None
    result: FlushResult


class TranscriptReceipt(Result):
    status: str
    watermark: int
    memories_written: int
    errors: int

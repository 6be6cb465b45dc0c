from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from audit import checkpoints
from audit.models import GENESIS, Entry
from audit.selectors import in_order
from core.actor import Actor
from core.tenancy import current_tenant

Reason = Literal[
    "seq_gap",
    "prev_hash_mismatch",
    "event_hash_mismatch",
    "tail_truncated",
    "checkpoint_mismatch",
    "checkpoint_invalid",
]


@dataclass
class Break:
    seq: int
    reason: Reason
    id: UUID | None = None
    created_at: datetime | None = None


@dataclass
class Verdict:
    verified_count: int = 0
    head_seq: int = 0
    checkpoint_seq: int | None = None
    truncated: bool = False
    first_broken: Break | None = None

    @property
    def valid(self) -> bool:
        return self.first_broken is None


def verify_chain(*, actor: Actor, after_seq: int, limit: int) -> Verdict:
    actor.require_tenant_admin()
    try:
        # Before the entries: it is written after their commit, so it can only be behind them.
        checkpoint = checkpoints.read(current_tenant().schema_name)
    except checkpoints.Forged:
        return Verdict(first_broken=Break(0, "checkpoint_invalid"))

    start = Entry.objects.filter(seq__lte=after_seq).order_by("seq").last()
    seq, previous = (start.seq, start.hash) if start else (0, GENESIS)
    verdict = Verdict(head_seq=seq, checkpoint_seq=checkpoint.seq if checkpoint else None)
    for entry in in_order(Entry.objects.filter(seq__gt=seq)):
        if verdict.verified_count == limit:
            verdict.truncated = True
            return verdict
        if reason := _fault(entry, verdict.head_seq, previous, checkpoint):
            verdict.first_broken = Break(entry.seq, reason, entry.id, entry.created_at)
            return verdict
        verdict.verified_count += 1
        verdict.head_seq, previous = entry.seq, entry.hash
    if checkpoint is not None and verdict.head_seq < checkpoint.seq:
        verdict.first_broken = Break(verdict.head_seq + 1, "tail_truncated")
    return verdict


def _fault(
    entry: Entry, last_seq: int, last_hash: str, checkpoint: checkpoints.Checkpoint | None
) -> Reason | None:
    if entry.seq != last_seq + 1:
        return "seq_gap"
    if entry.prev_hash != last_hash:
        return "prev_hash_mismatch"
    if entry.hash != entry.computed_hash():
        return "event_hash_mismatch"
    if checkpoint is not None and checkpoint.seq == entry.seq and checkpoint.hash != entry.hash:
        return "checkpoint_mismatch"
    return None

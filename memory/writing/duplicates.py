"""Exact repeats. Text that is merely similar is never refused or merged."""

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Least, Round

from audit import services as audit
from core.actor import Actor
from core.digests import private_digest
from core.errors import Conflict
from memory import usage
from memory.models import Memory

REINFORCEMENT = 0.05


class Duplicate(Conflict):
    code = "DUPLICATE_MEMORY"

    def __init__(self, original: Memory) -> None:
        super().__init__(
            f"Duplicate memory exists: {original.id}",
            reason="exact_content_hash",
            existing_id=original.id,
            existing_status=original.status,
        )
        self.original = original


class RepeatedAttempt(Duplicate):
    """A retry of a bulk item that was stored the first time."""


def content_digest(unredacted: str) -> str:
    return private_digest("content", unredacted.strip())


def duplicate_key(memory: Memory) -> str:
    """It includes the author, so a repeat can only ever point at the writer's own memory."""
    return private_digest(
        "duplicate",
        memory.content_digest,
        memory.agent_id,
        memory.fleet_id,
        memory.run_id,
        memory.ts_valid_start,
    )


def reinforce(actor: Actor, originals: list[Memory]) -> None:
    """Saying something again makes it weigh more, and counts as a use. It is no new version."""
    for memory_id in sorted({memory.id for memory in originals}):
        with transaction.atomic():
            weight = Least(Round(F("weight") + REINFORCEMENT, 6), 1.0)
            Memory.objects.filter(id=memory_id).update(weight=weight)
            Memory.objects.filter(parent=memory_id).update(weight=weight)
            usage.count_now([memory_id])
            audit.record(actor, "reinforce", "memory", memory_id)

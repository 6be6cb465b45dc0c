"""Whether a memory is in service. Each of these asks more than the one before.

`status` and `withdrawn_by` follow from the changes that stand: see `memory/writing/keeper.py`.
"""

from django.db.models import Q
from django.db.models.functions import Now

from memory.models import LIVE_STATUSES, Memory

PRESENT = Q(deleted_at=None) & (Q(expires_at=None) | Q(expires_at__gt=Now()))
NOT_GONE = PRESENT & Q(withdrawn_by=None)
RELEASED = NOT_GONE & Q(hold__isnull=True)

LIVE = Q(status__in=LIVE_STATUSES, withdrawn_by=None)
"""Nothing has taken it out of service, though it may wait for review. It has one such copy."""
IN_SERVICE = RELEASED & LIVE


def is_indexed(memory: Memory) -> bool:
    """One that has expired stays so until its job has deleted it."""
    return memory.deleted_at is None and memory.withdrawn_by_id is None


def is_released(memory: Memory) -> bool:
    return is_indexed(memory) and not memory.has_expired and memory.hold is None


def is_live(memory: Memory) -> bool:
    return memory.status in LIVE_STATUSES and memory.withdrawn_by_id is None

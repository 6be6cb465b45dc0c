"""The signs that a memory which is still live has had its day."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from memory.models import Memory

UNUSED_AFTER = timedelta(days=90)
# That something happened stays true after it is over.
EVENTS = ("episode", "action", "incident", "outcome", "tool_call", "session_start", "checkpoint")


def unused() -> Q:
    since = timezone.now() - UNUSED_AFTER
    idle = Q(usage=None) | Q(usage__last_recalled_at__lt=since)
    # A long memory is recalled through its chunks.
    recalled = Memory.objects.filter(parent=OuterRef("id"), usage__last_recalled_at__gte=since)
    old = Q(pinned=False, updated_at__lt=since)
    return old & idle & (Q(child_count=0) | ~Q(Exists(recalled)))


def past_valid_time() -> Q:
    return Q(ts_valid_end__lt=timezone.now()) & ~Q(memory_type__in=EVENTS)

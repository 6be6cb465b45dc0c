"""What a tenant's agents have been doing, summed up from the audit log and the recall log."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from core.actor import Actor
from core.sql import sql
from memory.filters import MemoryFilter, matching_memories
from memory.models import Memory, Usage
from memory.selectors import recall_log

_CHANGES = """
    SELECT date_bin({step}, created_at, {start}),
        count(*) FILTER (WHERE action = 'create'),
        count(*) FILTER (WHERE detail->'redactions' != '{{}}'),
        count(*) FILTER (WHERE action = 'refuse')
    FROM audit_entry
    WHERE created_at >= {start} AND ({agent}::text IS NULL OR agent_id = {agent})
        AND (action = 'refuse' OR (action = 'create' AND resource_type = 'memory'))
    GROUP BY 1
"""
_SEARCHES = """
    SELECT date_bin({step}, created_at, {start}) AS at, count(*),
        percentile_cont(0.5) WITHIN GROUP (ORDER BY took_ms),
        percentile_cont(0.95) WITHIN GROUP (ORDER BY took_ms)
    FROM memory_recall
    WHERE created_at >= {start} AND ({agent}::text IS NULL OR agent_id = {agent})
        AND took_ms IS NOT NULL AND person IS NULL
    GROUP BY ROLLUP (at)
"""


@dataclass
class Interval:
    start: datetime
    writes: int = 0
    redactions: int = 0
    """Writes in which something was masked."""
    refusals: int = 0
    searches: int = 0
    median_ms: float | None = None
    p95_ms: float | None = None


def activity(
    *, actor: Actor, step: timedelta, steps: int, agent_id: str | None = None
) -> tuple[list[Interval], Interval]:
    """Each interval up to now, and all of them as one."""
    actor.require_tenant_admin()
    now = timezone.now()
    start = now - timedelta(seconds=now.timestamp() % step.total_seconds()) - (steps - 1) * step
    start = (start + timedelta(milliseconds=1)).replace(microsecond=0)
    intervals = {start + n * step: Interval(start + n * step) for n in range(steps)}
    whole, asked = Interval(start), {"start": start, "step": step, "agent": agent_id}
    for at, writes, redactions, refusals in sql(_CHANGES, **asked).rows():
        for each in (intervals.get(at, Interval(at)), whole):
            each.writes += writes
            each.redactions += redactions
            each.refusals += refusals
    for at, *figures in sql(_SEARCHES, **asked).rows():
        each = whole if at is None else intervals.get(at, Interval(at))
        each.searches, each.median_ms, each.p95_ms = figures
    return list(intervals.values()), whole


def most_used(*, actor: Actor, limit: int) -> list[Memory]:
    # From the counts' side, which are far fewer than the memories. Some of them will be hidden.
    top = Usage.objects.order_by("-recall_count").values("memory")[: 20 * limit]
    used = matching_memories(actor, MemoryFilter()).filter(id__in=top).select_related("usage")
    return list(used.order_by("-usage__recall_count", "id")[:limit])


def fruitless_searches(*, actor: Actor, since: datetime) -> QuerySet[Any]:
    """Queries that found nothing close, commonest first."""
    searches = recall_log(actor, since=since).filter(found_nothing=True, person=None)
    grouped = searches.exclude(query=None).values("query")
    return grouped.annotate(times=Count("id"), last_at=Max("created_at")).order_by(
        "-times", "-last_at"
    )

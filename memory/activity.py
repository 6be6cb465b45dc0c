"""What a tenant's agents have been doing, summed up from the audit log and the recall log."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from audit.models import Entry
from audit.selectors import AuditFilter, audit_entries
from core.actor import Actor
from core.sql import sql
from governance import access
from memory.filters import MemoryFilter, matching_memories
from memory.models import Memory, Recall
from memory.selectors import recall_log

MOST_SUMMED = 20_000
LATEST_SEARCHES = 1000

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


def affordable_since() -> datetime | None:
    """How far back the logs can be summed up at a fixed cost. None, if to their start."""
    logs = (model.objects.order_by("-created_at") for model in (Entry, Recall))
    edges = (
        log.values_list("created_at", flat=True)[MOST_SUMMED : MOST_SUMMED + 1] for log in logs
    )
    return max((at for edge in edges for at in edge), default=None)


def logged(
    *, actor: Actor, what: str, since: datetime | None, agent_id: str | None
) -> QuerySet[Entry]:
    """The entries that an interval's `writes`, `redactions` or `refusals` counts."""
    entries = audit_entries(actor=actor, filters=AuditFilter(since=since, agent_id=agent_id))
    if what == "refusals":
        return entries.filter(action="refuse")
    writes = entries.filter(action="create", resource_type="memory")
    if what == "redactions":
        return writes.filter(detail__has_key="redactions").exclude(detail__redactions={})
    return writes


def searches(*, actor: Actor, since: datetime | None, agent_id: str | None) -> QuerySet[Recall]:
    """Those that an interval counts."""
    log = recall_log(actor, agent_id=agent_id, since=since)
    return log.filter(took_ms__isnull=False, person=None)


def most_used(*, actor: Actor, limit: int) -> list[tuple[Memory, int]]:
    """With how often the agents' latest searches found each. None is an end user's."""
    latest = Recall.objects.filter(query__isnull=False, person=None, found_nothing=False)
    given = latest.order_by("-created_at").values_list("memory_ids", flat=True)[:LATEST_SEARCHES]
    # Some of them will be hidden.
    top = dict(Counter(id for ids in given for id in ids).most_common(20 * limit))
    found = matching_memories(access.for_one_user(actor), MemoryFilter()).in_bulk(list(top))
    return [(found[id], times) for id, times in top.items() if id in found][:limit]

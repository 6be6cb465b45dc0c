"""What a tenant's plan allows, and how much of it is used. Counters are shared by all processes."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from core.actor import Actor
from core.batching import Batcher
from core.errors import Forbidden, RateLimited
from core.sql import sql
from core.tenancy import current_tenant
from tenants.models import MeteredDay

WINDOW_SECONDS = 60

# A window opens with a key's first request. The database's clock is the one that all hosts share.
_COUNT_REQUEST = """
    INSERT INTO public.tenants_ratewindow AS open (bucket, ends_at, requests)
    VALUES ({bucket}, now() + {length}, 1)
    ON CONFLICT (bucket) DO UPDATE SET
        requests = CASE WHEN open.ends_at > now() THEN open.requests + 1 ELSE 1 END,
        ends_at = CASE WHEN open.ends_at > now() THEN open.ends_at ELSE excluded.ends_at END
    RETURNING requests, ends_at, date_part('epoch', ends_at - now())
"""
_ADD_USAGE = """
    INSERT INTO public.tenants_meteredday AS stored (tenant_id, day, meter, amount)
    VALUES ({tenant}, {day}, {meter}, {amount})
    ON CONFLICT (tenant_id, day, meter) DO UPDATE SET amount = stored.amount + excluded.amount
    RETURNING amount
"""


class Rate(StrEnum):
    READ = "reads_per_minute"
    SEARCH = "searches_per_minute"
    WRITE = "writes_per_minute"
    BULK = "bulk_writes_per_minute"


class Meter(StrEnum):
    WRITES = "writes"
    SEARCHES = "searches"
    LABEL_TOKENS = "llm_label_tokens"
    FACTS_TOKENS = "llm_facts_tokens"
    BRIEF_TOKENS = "llm_brief_tokens"
    INGEST_TOKENS = "llm_ingest_tokens"
    LINKS_TOKENS = "llm_links_tokens"
    CONFLICTS_TOKENS = "llm_conflicts_tokens"
    FORGE_TOKENS = "llm_forge_tokens"


LLM_METERS = [meter for meter in Meter if meter.startswith("llm_")]


class Allowance(NamedTuple):
    limit: int
    remaining: int
    resets_at: datetime
    seconds_left: int
    excess: int


def plan_limit(name: str) -> int | None:
    plan = current_tenant().plan
    return getattr(plan, name) if plan else None


def count_request(actor: Actor, rate: Rate) -> Allowance | None:
    """Counts against the caller's own allowance, so that one runaway agent starves no other."""
    if (limit := plan_limit(rate)) is None:
        return None
    bucket = f"{current_tenant().pk} {rate} {actor.key_id or actor.agent_id}"
    length = timedelta(seconds=WINDOW_SECONDS)
    ((requests, ends_at, left),) = sql(_COUNT_REQUEST, bucket=bucket, length=length).rows()
    excess = requests - limit
    return Allowance(limit, max(-excess, 0), ends_at, math.ceil(left), max(excess, 0))


def used_this_month(*meters: Meter) -> int:
    month = timezone.now().date().replace(day=1)
    days = MeteredDay.objects.filter(tenant=current_tenant(), meter__in=meters, day__gte=month)
    return int(days.aggregate(total=Sum("amount", default=0))["total"])


def require_quota(meter: Meter, amount: int = 1) -> None:
    if (quota := plan_limit(f"{meter}_per_month")) is None:
        return
    if used_this_month(meter) + amount > quota:
        now = timezone.now()
        following = now.replace(day=1) + timedelta(days=31)
        renewal = datetime(following.year, following.month, 1, tzinfo=UTC)
        raise RateLimited(
            f"The plan allows {quota:,} {meter} a month.",
            code="QUOTA_EXCEEDED",
            quota=f"{meter}_per_month",
            retry_after=math.ceil((renewal - now).total_seconds()),
        )


def require_room(what: str, count: Callable[[], int]) -> None:
    """Call it in the transaction that adds. Once that holds the audit lock, the count is exact."""
    if (most := plan_limit(f"max_{what}")) is not None and count() > most:
        one = {"agents": "agent", "memories": "memory"}.get(what, what)
        raise Forbidden(
            f"The plan allows {most:,} {one if most == 1 else what}.",
            code="PLAN_LIMIT_READ_ONLY",
            quota=f"max_{what}",
        )


def meter_use(meter: Meter, amount: int = 1) -> None:
    """Counts it or, past the quota, refuses it. A change calls this last in its transaction."""
    use = (timezone.now().date(), meter, amount)
    if plan_limit(f"{meter}_per_month") is None:
        transaction.on_commit(lambda: _later.add(use))
        return
    # The day's row stays locked until the sum is checked, so racing requests cannot all pass.
    with transaction.atomic():
        _save([use])
        require_quota(meter, 0)


def meter_now(meter: Meter, amount: int) -> None:
    _save([(timezone.now().date(), meter, amount)])


def _save(uses: list[tuple[date, Meter, int]]) -> None:
    totals: Counter[tuple[date, Meter]] = Counter()
    for day, meter, amount in uses:
        totals[day, meter] += amount
    for (day, meter), amount in sorted(totals.items()):
        sql(_ADD_USAGE, tenant=current_tenant().pk, day=day, meter=str(meter), amount=amount).rows()


_later = Batcher(_save)

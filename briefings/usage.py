"""This month's use: of each limit in the plan, and by each agent and fleet."""

from collections import Counter, defaultdict
from datetime import date
from typing import Literal, NamedTuple

from django.db.models import Sum
from django.utils import timezone

from core.actor import Actor
from governance import consulting
from governance.models import Agent, AgentDay
from memory.indexing.keywords import indexed_passages
from tenants.limits import LLM_METERS, Meter, plan_limit, used_this_month


class Quota(NamedTuple):
    name: str
    label: str
    used: int
    limit: int | None


class Share(NamedTuple):
    name: str
    """An agent's or a fleet's. It is empty for the agents that have no fleet."""
    writes: int
    searches: int


def month_start() -> date:
    return timezone.now().date().replace(day=1)


def quotas(*, actor: Actor) -> list[Quota]:
    actor.require_tenant_admin()
    monthly = [
        Quota(m, f"{m.capitalize()} this month", used_this_month(m), plan_limit(f"{m}_per_month"))
        for m in (Meter.WRITES, Meter.SEARCHES)
    ]
    tokens = used_this_month(*LLM_METERS), consulting.monthly_budget()
    return [
        Quota("memories", "Memories", indexed_passages(), plan_limit("max_memories")),
        Quota("agents", "Agents", Agent.objects.count(), plan_limit("max_agents")),
        *monthly,
        Quota("tokens", "LLM tokens this month", *tokens),
    ]


def shares(
    *, actor: Actor, by: Literal["agent_id", "fleet_id"], fleet_id: str | None = None
) -> list[Share]:
    """The busiest first. What an agent did stays with the fleet that it was in then."""
    actor.require_tenant_admin()
    days = AgentDay.objects.filter(day__gte=month_start())
    if fleet_id is not None:
        days = days.filter(fleet_id=fleet_id)
    used: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, meter, amount in days.values_list(by, "meter").annotate(Sum("amount")):
        used[name][meter] = amount
    found = [Share(name, each[Meter.WRITES], each[Meter.SEARCHES]) for name, each in used.items()]
    return sorted(found, key=lambda share: (-share.writes - share.searches, share.name))

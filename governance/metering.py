"""Counts use against the tenant's plan, and notes which agent's it was."""

from collections import Counter
from datetime import date

from django.db import transaction
from django.utils import timezone

from core.actor import TENANT_AUTHOR, Actor
from core.batching import Batcher
from core.sql import columns, sql
from tenants.limits import Meter, meter_use

_ADD = """
    INSERT INTO governance_agentday AS stored (day, agent_id, fleet_id, meter, amount)
    SELECT * FROM unnest({days}::date[], {agents}::text[], {fleets}::text[], {meters}::text[],
        {amounts}::bigint[])
    ON CONFLICT (day, agent_id, fleet_id, meter)
    DO UPDATE SET amount = stored.amount + excluded.amount RETURNING id
"""
_Key = tuple[date, str, str, str]


def meter_for(actor: Actor, meter: Meter, amount: int = 1) -> None:
    """Past the quota it refuses. A person who searches as an agent is not that agent."""
    meter_use(meter, amount)
    if actor.agent and actor.agent_id != TENANT_AUTHOR and actor.person is None:
        key = (timezone.now().date(), actor.agent.agent_id, actor.agent.fleet_id or "", str(meter))
        transaction.on_commit(lambda: _later.add((key, amount)))


def _save(uses: list[tuple[_Key, int]]) -> None:
    totals = Counter[_Key]()
    for key, amount in uses:
        totals[key] += amount
    days, agents, fleets, meters, amounts = columns([(*key, totals[key]) for key in sorted(totals)])
    sql(_ADD, days=days, agents=agents, fleets=fleets, meters=meters, amounts=amounts).rows()


_later = Batcher(_save)

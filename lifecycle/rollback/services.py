"""Taking back what an agent did in some period, as one change."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from audit import services as audit
from audit.models import Kind
from core.actor import Actor
from core.errors import Invalid, NotFound
from governance.models import Agent
from lifecycle.rollback.reversal import Reversal
from memory.models import Memory, Rollback
from memory.writing.revising import revision


def require_known(*, actor: Actor, agent_id: str) -> None:
    """One that has been deleted is known by what it has left."""
    actor.require_tenant_admin()
    if not any(
        m.objects.filter(agent_id__named=agent_id).exists() for m in (Agent, Memory, Rollback)
    ):
        raise NotFound("No such agent.")


def roll_back(
    *, actor: Actor, agent_id: str, since: datetime, until: datetime | None = None
) -> Reversal:
    require_known(actor=actor, agent_id=agent_id)
    if until is not None and until < since:
        raise Invalid.field("until", "Cannot be before since")
    with revision(actor, Kind.ROLLBACK) as pending:
        period = {"agent_id": agent_id, "since": since, "until": until}
        rollback = Rollback.objects.create(id=pending.entry.id, **period)
        pending.made(rollback, "rollback")
        reversal = Reversal(pending, rollback)
        reversal.carry_out()
        pending.follow()
        reversal.add_what_followed()
        detail = period | {"keystones": len(reversal.others["keystones"])}
        pending.note(audit.Event("rollback", "rollback", rollback.id, detail))
    return reversal


def all_rollbacks(*, actor: Actor) -> QuerySet[Rollback]:
    actor.require_tenant_admin()
    return Rollback.objects.order_by("-id")


def access_rollback(*, actor: Actor, rollback_id: UUID) -> Rollback:
    if rollback := all_rollbacks(actor=actor).filter(id=rollback_id).first():
        return rollback
    raise NotFound("No such rollback.")

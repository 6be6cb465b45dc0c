"""Agents, their fleets and their trust."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from audit import services as audit
from audit.changes.journal import journal
from audit.changes.keepers import Fields, Keeper
from audit.models import Effect, Kind
from core.actor import Actor, Trust
from core.errors import Forbidden, NotFound
from governance import access, deleted_agents
from governance.models import Agent
from governance.policy import require_vaultable
from governance.users import enrol_users
from tenants import keys
from tenants.limits import require_room
from tenants.models import KeyKind


class Provisioned(NamedTuple):
    agent: Agent
    issued: keys.IssuedKey
    created: bool


def visible_agents(actor: Actor) -> QuerySet[Agent]:
    access.require_unrestricted(actor)
    agents = Agent.objects.order_by("agent_id")
    if actor.agent is None or access.reads_all_fleets(actor):
        return agents
    return agents.filter(Q(fleet_id=actor.agent.fleet_id) | Q(fleet_id=None))


def access_agent(actor: Actor, agent_id: str, *, for_update: bool = False) -> Agent:
    agents = visible_agents(actor).filter(agent_id=agent_id)
    agent = (agents.select_for_update(no_key=True) if for_update else agents).first()
    if agent is None:
        raise NotFound("No such agent.")
    return agent


@transaction.atomic
def provision_agent(
    *,
    actor: Actor,
    agent_id: str,
    trust: Trust,
    fleet_id: str | None,
    display_name: str | None = None,
    label: str | None = None,
    expires_at: datetime | None = None,
    read_only: bool = False,
    user_id: str | None = None,
) -> Provisioned:
    """Issues a key. An agent that exists already keeps its trust, fleet and name."""
    actor.require_tenant_admin(even_for_a_user=True)
    user, actor = actor.serving(user_id).user, replace(actor, user=None)
    enrol_users([user])
    agent, created = Agent.objects.select_for_update(no_key=True).get_or_create(
        agent_id=agent_id,
        defaults={"trust_level": trust, "fleet_id": fleet_id, "display_name": display_name},
    )
    if created:
        audit.record_all(actor, [creation_of(agent)])
        require_room("agents", Agent.objects.count)
    issued = keys.issue_key(
        actor=actor,
        agent_id=agent_id,
        user_key=user.key if user else None,
        label=label,
        expires_at=expires_at,
        read_only=read_only,
    )
    return Provisioned(agent, issued, created)


def change_agent(*, actor: Actor, agent_id: str, **changes: Any) -> Agent:
    actor.require_tenant_admin()
    with journal(actor, Kind.AGENT) as pending:
        agent = access_agent(actor, agent_id, for_update=True)
        new = {name: value for name, value in changes.items() if value != getattr(agent, name)}
        require_vaultable(set(new.get("reveals", ())) - set(agent.reveals))
        pending.set(agent, "update", new)
    return agent


@transaction.atomic
def tune_agent(*, actor: Actor, agent_id: str, knobs: dict[str, Any], reset: bool) -> Agent:
    """Merges knobs into the agent's search profile; a null removes one."""
    actor.require_no_user("An agent's tuning holds for all its users")
    if actor.agent is None:
        actor.require_tenant_admin()
    elif actor.agent_id != agent_id:
        raise Forbidden("An agent may tune only itself.", code="AGENT_IDENTITY_MISMATCH")
    agent = access_agent(actor, agent_id, for_update=True)
    merged = knobs if reset else agent.search_profile | knobs
    profile = {name: value for name, value in merged.items() if value is not None}
    if profile != agent.search_profile:
        before, agent.search_profile = agent.search_profile, profile
        agent.save()
        audit.record(actor, "update", "agent", agent_id, search_profile=[before, profile])
    return agent


class AgentKeeper(Keeper[Agent]):
    def write(
        self, journal: Any, row: Agent, fields: Fields, action: str, lifted: Sequence[Effect]
    ) -> None:
        logged = {name: [getattr(row, name), value] for name, value in fields.items()}
        vars(row).update(fields)
        row.save()
        journal.note(audit.Event("update", "agent", row.agent_id, logged))


@transaction.atomic
def delete_agent(*, actor: Actor, agent_id: str) -> None:
    """Revokes the agent's keys. What it wrote stays, and passes to nobody."""
    actor.require_tenant_admin()
    if not deleted_agents.remove(access_agent(actor, agent_id).agent_id):
        raise NotFound("No such agent.")
    revoked = (
        keys.tenant_keys(actor=actor, kind=KeyKind.AGENT)
        .filter(agent_id=agent_id, revoked_at=None)
        .update(revoked_at=timezone.now())
    )
    audit.record(actor, "delete", "agent", agent_id, keys_revoked=revoked)


def creation_of(agent: Agent) -> audit.Event:
    rights = {"trust_level": agent.trust_level, "fleet_id": agent.fleet_id}
    return audit.Event("create", "agent", agent.agent_id, rights)

"""From a key, and the names that come with it, to the actor that services take."""

from collections.abc import Collection
from dataclasses import replace

from django.db import transaction

from audit import services as audit
from core.actor import TENANT_AUTHOR, Actor, Credential, Identity, Trust
from core.errors import Conflict, Forbidden, Invalid, Unauthorized
from core.prepared import run_prepared
from core.sql import Columns, sql
from core.users import User
from governance.agents import creation_of
from governance.models import Agent
from governance.policy import agent_settings
from tenants.keys import note_call
from tenants.limits import require_room
from tenants.models import ApiKey, Tenant
from tenants.services import access_tenant

AGENTS = Columns(Agent)
_FIND_AGENT = "SELECT {columns} FROM governance_agent WHERE agent_id = {agent_id}"


def _identify(agent_id: str) -> Identity | None:
    rows = run_prepared(sql(_FIND_AGENT, columns=AGENTS.sql, agent_id=agent_id))
    return AGENTS.instance(rows[0]).identity if rows else None


def enter_with_key(actor: Actor, key: ApiKey, *, named: Collection[str]) -> Actor:
    tenant = key.tenant
    if tenant is None:
        if not named:
            raise Invalid.field("tenant_id", "The operator's key must name a tenant", place="query")
        tenant = access_tenant(actor=actor, tenant_id=min(named))
    actor = enter_tenant(actor, tenant, named=named)
    if key.agent_id is None:
        return actor
    agent = key.holder.identity if key.holder else _identify(key.agent_id)
    if agent is None:
        raise Unauthorized("The key's agent was deleted.", code="INVALID_API_KEY")
    note_call(key)
    user = User(key.user_key) if key.user_key else None
    return replace(actor, agent=agent, user=user, speaks_for_tenant=False)


def enter_tenant(
    actor: Actor, tenant: Tenant, *, named: Collection[str], is_logged: bool = False
) -> Actor:
    """Moves this thread into the tenant. The door that calls this must also leave it.

    An operator's entry is audited, unless the door says that this visit `is_logged` already.
    """
    is_operator = actor.credential is Credential.OPERATOR
    if any(name != tenant.slug for name in named):
        raise Forbidden("tenant_id is not the tenant of this key.", code="TENANT_MISMATCH")
    if tenant.delete_after is not None and not is_operator:
        raise Forbidden("This tenant has been deleted.", code="TENANT_DELETED")
    if tenant.suspended_at is not None and not is_operator:
        raise Forbidden("This tenant is suspended.", code="TENANT_SUSPENDED")

    tenant.activate()
    actor = replace(actor, tenant_id=tenant.slug)
    if is_operator and not is_logged:
        with transaction.atomic():
            audit.record(actor, "enter", "tenant", tenant.slug)
    return actor


def act_as(actor: Actor, agent_id: str | None) -> Actor:
    """A tenant key may name any agent, and is then held to that agent's rights."""
    if agent_id is None or agent_id == actor.agent_id:
        return actor
    if actor.agent is not None:
        raise Forbidden(
            f"This request acts as {actor.agent_id!r} and cannot also name {agent_id!r}.",
            code="AGENT_IDENTITY_MISMATCH",
        )
    if not actor.speaks_for_tenant:
        raise Forbidden("Naming an agent needs the tenant's admin role.", code="ADMIN_REQUIRED")
    return replace(actor, agent=identity_of(agent_id))


def identity_of(agent_id: str) -> Identity:
    """One that is not registered has the rights that a new agent with no home would."""
    trust = Trust.RESTRICTED if agent_settings.current().require_agent_approval else Trust.STANDARD
    return _identify(agent_id) or Identity(agent_id, trust, fleet_id=None, registered=False)


def as_author(actor: Actor) -> Actor:
    """For what the tenant may write under its own name."""
    if actor.agent is not None:
        return actor
    actor.require_tenant_admin(even_for_a_user=True)
    return replace(actor, agent=Identity(TENANT_AUTHOR, Trust.ADMIN, fleet_id=None))


def enrol(actor: Actor, fleet_id: str | None) -> Actor:
    """An agent that the tenant names takes the first fleet named for it as its home.

    Nobody chooses their own: that would let them walk into any fleet. Nor does a caller that only
    reads, whose choice would not be saved, and so could be another each time.
    """
    if not actor.speaks_for_tenant or actor.read_only:
        fleet_id = None
    agent = actor.agent
    if agent is None or (agent.registered and (agent.fleet_id is not None or fleet_id is None)):
        return actor
    actor = replace(actor, agent=replace(agent, fleet_id=fleet_id, enrolling=True))
    if agent.trust is Trust.RESTRICTED and not agent.registered:
        # Saved although the request fails, so that there is an agent to approve.
        save_enrolment_now(actor)
        raise Forbidden(f"Agent {agent.agent_id!r} awaits approval.", code="AGENT_NOT_APPROVED")
    return actor


@transaction.atomic
def save_enrolment_now(actor: Actor) -> None:
    if not actor.read_only:
        audit.record_all(actor, save_enrolment(actor))


def save_enrolment(actor: Actor) -> list[audit.Event]:
    """Saves what `enrol` assumed. The caller records the events in the same transaction."""
    if actor.agent is None or not actor.agent.enrolling:
        return []
    agent_id, fleet_id = actor.agent.agent_id, actor.agent.fleet_id
    agent, created = Agent.objects.select_for_update(no_key=True).get_or_create(
        agent_id=agent_id, defaults={"fleet_id": fleet_id, "trust_level": actor.agent.trust}
    )
    if created:
        require_room("agents", Agent.objects.count)
        return [creation_of(agent)]
    if fleet_id in (None, agent.fleet_id):
        return []
    if agent.fleet_id is not None:
        raise Conflict(f"Another request has just made {agent.fleet_id!r} this agent's home.")
    agent.fleet_id = fleet_id
    agent.save()
    return [audit.Event("update", "agent", agent_id, {"fleet_id": [None, fleet_id]})]

"""From a key, and the names that come with it, to the actor that services take."""

from collections.abc import Collection
from dataclasses import replace

from django.db import transaction

from audit import services as audit
from core.actor import Actor, Credential, Identity, Trust
from core.errors import Forbidden, Invalid, Unauthorized
from governance.agents import register_agent
from governance.models import Agent
from tenants.models import ApiKey
from tenants.services import access_tenant


def enter_tenant(actor: Actor, key: ApiKey, *, named: Collection[str]) -> Actor:
    """Moves this thread into the key's tenant. The door that calls this must also leave it."""
    tenant = key.tenant
    if tenant is None:
        if not named:
            raise Invalid.field("tenant_id", "The operator's key must name a tenant", place="query")
        tenant = access_tenant(actor=actor, tenant_id=min(named))
    if any(name != tenant.slug for name in named):
        raise Forbidden("tenant_id is not the tenant of this key.", code="TENANT_MISMATCH")
    if tenant.suspended_at is not None and key.tenant is not None:
        raise Forbidden("This tenant is suspended.", code="TENANT_SUSPENDED")

    tenant.activate()
    actor = replace(actor, tenant_id=tenant.slug)
    if actor.credential is Credential.OPERATOR:
        with transaction.atomic():
            audit.record(actor, "enter", "tenant", tenant.slug)
    if key.agent_id is None:
        return actor
    agent = Agent.objects.filter(agent_id=key.agent_id).first()
    if agent is None:
        raise Unauthorized("The key's agent was deleted.", code="INVALID_API_KEY")
    return replace(actor, agent=agent.identity)


def act_as(actor: Actor, agent_id: str | None) -> Actor:
    """A tenant key may name any agent, and is then held to that agent's rights."""
    if agent_id is None or agent_id == actor.agent_id:
        return actor
    if actor.agent is not None:
        raise Forbidden(
            f"This request acts as {actor.agent_id!r} and cannot also name {agent_id!r}.",
            code="AGENT_IDENTITY_MISMATCH",
        )
    agent = Agent.objects.filter(agent_id=agent_id).first()
    stranger = Identity(agent_id, Trust.STANDARD, fleet_id=None, registered=False)
    return replace(actor, agent=agent.identity if agent else stranger)


def enrol(actor: Actor, fleet_id: str | None, *, save: bool = True) -> Actor:
    """Registers an agent that the tenant names for the first time, in the first fleet it names.

    An agent's own key never chooses its fleet: that would let it walk into any of them.
    """
    agent = actor.agent
    if agent is None or actor.credential is Credential.AGENT or agent.trust is Trust.RESTRICTED:
        return actor
    if agent.registered and (agent.fleet_id is not None or fleet_id is None):
        return actor
    if not save:
        return replace(actor, agent=replace(agent, fleet_id=fleet_id))
    registered = register_agent(actor=actor, agent_id=agent.agent_id, fleet_id=fleet_id)
    return replace(actor, agent=registered.identity)

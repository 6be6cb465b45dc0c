"""What a deleted agent leaves behind is filed under a name that no agent can have.

Every right and every repeat goes by the stored name, so whoever takes the old one inherits nothing.
"""

from collections.abc import Callable, Iterable

from django.apps import apps as installed
from django.db.models import Model

from audit.changes.journal import ONE_AT_A_TIME
from core.actor import DELETED, Actor
from core.declarations import declaration, declared_models
from core.errors import Forbidden
from core.locks import Lock
from core.sql import sql
from core.tenancy import current_tenant
from governance.models import Agent

_IS_ALIVE = "{lock}; SELECT true FROM governance_agent WHERE id = {id}"

DISOWNERS: list[Callable[[str], None]] = []
"""For what holds the name in another way than a declared column. Apps add theirs in `apps.py`."""


def remove(agent_id: str) -> bool:
    """It waits for the agent's writes that are under way. False if there was no such agent."""
    _lock_of(agent_id).take()
    ONE_AT_A_TIME.take()
    deleted, _ = Agent.objects.filter(agent_id=agent_id).delete()
    for disown in DISOWNERS:
        disown(agent_id)
    rename(installed.get_models(), agent_id)
    return bool(deleted)


def rename(models: Iterable[type[Model]], agent_id: str) -> None:
    """In every column that names an agent. A migration gives the models of its own time."""
    columns = {model._meta.label: declaration(model).agents for model in declared_models()}
    for model in models:
        for name in columns.get(model._meta.label, ()):
            model._default_manager.filter(**{name: agent_id}).update(**{name: agent_id + DELETED})


def keep_alive(actor: Actor) -> None:
    """Until the transaction ends, or a late write would be left under the name."""
    if actor.agent is None or actor.agent.row_id is None:
        return
    lock = _lock_of(actor.agent.agent_id).statement(shared=True)
    if not sql(_IS_ALIVE, lock=lock, id=actor.agent.row_id).rows():
        raise Forbidden(f"Agent {actor.agent_id!r} was deleted.", code="AGENT_NOT_REGISTERED")


def _lock_of(agent_id: str) -> Lock:
    """It comes before the journal's lock. The agent's row cannot serve, since that comes after."""
    return Lock.named(f"agent {current_tenant().schema_name} {agent_id}")

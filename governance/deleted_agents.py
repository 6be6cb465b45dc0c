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
from core.sql import sql
from governance.models import Agent

_HOLD_ROW = "SELECT true FROM governance_agent WHERE id = {id} FOR KEY SHARE"

DISOWNERS: list[Callable[[str], None]] = []
"""For what holds the name in another way than a declared column. Apps add theirs in `apps.py`."""


def remove(agent_id: str) -> None:
    """It waits for the agent's writes that are under way."""
    Agent.objects.filter(agent_id=agent_id).delete()
    ONE_AT_A_TIME.take()
    for disown in DISOWNERS:
        disown(agent_id)
    rename(installed.get_models(), agent_id)


def rename(models: Iterable[type[Model]], agent_id: str) -> None:
    """In every column that names an agent. A migration gives the models of its own time."""
    columns = {model._meta.label: declaration(model).agents for model in declared_models()}
    for model in models:
        for name in columns.get(model._meta.label, ()):
            model._default_manager.filter(**{name: agent_id}).update(**{name: agent_id + DELETED})


def keep_alive(actor: Actor) -> None:
    """Until the transaction ends, or a late write would be left under the name."""
    if actor.agent and actor.agent.row_id and not sql(_HOLD_ROW, id=actor.agent.row_id).rows():
        raise Forbidden(f"Agent {actor.agent_id!r} was deleted.", code="AGENT_NOT_REGISTERED")

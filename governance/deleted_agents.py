"""What a deleted agent leaves behind is filed under a name that no agent can have.

Every right and every repeat goes by the stored name, so whoever takes the old one inherits nothing.
"""

from collections.abc import Callable, Collection

from django.apps import apps as installed
from django.apps.registry import Apps
from django.db.models import CharField

from core.actor import DELETED, Actor
from core.errors import Forbidden
from core.sql import sql
from governance.models import Agent

_NAMING = {"agent_id", "set_by", "replaced_by", "retracted_by", "decided_by"}
_NAMING |= {"proposed_by", "moved_by"}
_HOLD_ROW = "SELECT true FROM governance_agent WHERE id = {id} FOR KEY SHARE"

DISOWNERS: list[Callable[[str], None]] = []
"""Each higher app's step, in the order in which their locks are taken."""


def remove(agent_id: str) -> None:
    """It waits for the agent's writes that are under way."""
    Agent.objects.filter(agent_id=agent_id).delete()
    rename(installed, "governance", agent_id)
    for disown in DISOWNERS:
        disown(agent_id)


def rename(apps: Apps, app_label: str, agent_id: str, *, apart: Collection[str] = ()) -> None:
    """In every column that names an agent. A migration gives the `apps` of its own time."""
    for model in apps.get_app_config(app_label).get_models():
        for field in model._meta.fields if model.__name__ not in apart else ():
            if field.name in _NAMING and isinstance(field, CharField):
                named = model._default_manager.filter(**{field.name: agent_id})
                named.update(**{field.name: agent_id + DELETED})


def keep_alive(actor: Actor) -> None:
    """Until the transaction ends, or a late write would be left under the name."""
    if actor.agent and actor.agent.row_id and not sql(_HOLD_ROW, id=actor.agent.row_id).rows():
        raise Forbidden(f"Agent {actor.agent_id!r} was deleted.", code="AGENT_NOT_REGISTERED")

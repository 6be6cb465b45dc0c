from typing import Any

from pydantic import RootModel
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import JsonObject
from tenants.settings import change_settings, read_settings, tree


class SettingsChange(RootModel[JsonObject]):
    """Any part of the tree that `GET /settings` returns. A null restores the default."""


class SettingsView(APIView):
    @endpoint("get_settings", replies={200: tree()})
    def get(self, actor: Actor) -> Any:
        """The tenant's settings, with defaults filled in."""
        return read_settings(actor=actor)

    @endpoint("change_settings", replies={200: tree()}, wrapper=PREVIEWED)
    def put(self, actor: Actor, body: SettingsChange) -> Any:
        """Change some settings, and leave the rest. They hold from the next request."""
        return change_settings(actor=actor, changes=body.root)

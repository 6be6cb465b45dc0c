from collections.abc import Mapping
from typing import Any

from fleetlore_client._calls import C, Resource, call
from fleetlore_client._requests import (
    Request,
)


class Settings(Resource[C]):
    @call
    def get(self) -> Request[dict[str, Any]]:
        """The tenant's settings, by section."""
        return Request("GET", "/settings")

    @call
    def update(self, changes: Mapping[str, Any]) -> Request[dict[str, Any]]:
        """Change the settings given, and return all of them."""
        return Request("PUT", "/settings", body=changes)

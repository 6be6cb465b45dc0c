"""Builds the manual into the wheel, so that an installed server can serve it."""

import subprocess
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ManualHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # In a checkout ./run builds it, and again whenever a page changes.
        if version != "editable":
            command = [sys.executable, "-m", "zensical", "build", "--clean", "--strict"]
            subprocess.run(command, cwd=self.root, check=True)
            build_data["artifacts"].append("/fleetlore/site")

"""What a reply says of the places where an agent runs. `skills/presence` works it out."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from uuid import UUID

from core.actor import Actor
from core.schema import Output
from governance.models import Agent


class SkillsReport(Output):
    current: int
    out_of_date: list[str]
    missing: list[str]
    withdrawn: list[str]
    unknown: int
    """Installed skills that the server does not hold, such as erased ones."""

    @property
    def behind(self) -> int:
        return len(self.out_of_date) + len(self.missing) + len(self.withdrawn) + self.unknown


class InstallationReply(Output):
    client: str
    version: str
    host: str | None
    last_seen_at: datetime
    alive: bool
    """Whether it sent a heartbeat in the last 15 minutes."""
    skills_behind: int | None
    """How many skills a sync would install, update or remove. Null if it has reported none."""
    skills: SkillsReport | None
    """Which they are, for the tenant's key."""


INSTALLATIONS: list[Callable[[Actor, Iterable[Agent]], Mapping[UUID, list[InstallationReply]]]] = []
"""Each gives agents' installations, by the agent's id. Apps add theirs in `apps.py`."""

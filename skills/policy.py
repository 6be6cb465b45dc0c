"""The tenant's settings for the skills factory."""

from datetime import UTC, datetime
from typing import Annotated

from django.utils import timezone
from pydantic import Field, StrictBool

from core import jobs
from core.schema import Input
from fleetlore_common.skills.markdown import MAX_BODY_BYTES, MAX_DESCRIPTION
from tenants.settings import Section

FORGE_JOB = "forge_skills"
EXPIRY_JOB = "expire_proposals"

_HOUR = 3600

Days = Annotated[int, Field(strict=True, ge=1, le=365)]
Several = Annotated[int, Field(strict=True, ge=1, le=1000)]


class Sentinel(Input):
    auto_promote_clean: StrictBool = False
    """Whether Forge's drafts are served with no review when the scan finds nothing at all."""


class Forge(Input):
    min_cluster_size: Several = 3
    """How many similar successful runs Forge needs to draft a skill."""
    min_distinct_agents: Several = 3
    """From how many different agents those runs must come."""
    freshness_window_days: Days = 14
    """Forge reads no run that is older."""
    interval_seconds: Annotated[int, Field(strict=True, ge=1, le=86_400)] = 30
    """While successes are being reported, Forge runs this often."""


class Factory(Input):
    enabled: StrictBool = True
    """With false, Forge stops, and a proposed skill is served at once if it passes the scan."""
    description_max_bytes: Annotated[int, Field(strict=True, ge=1, le=4 * MAX_DESCRIPTION)] = 4096
    """The tenant's own limit on a skill's description."""
    body_max_bytes: Annotated[int, Field(strict=True, ge=1, le=MAX_BODY_BYTES)] = MAX_BODY_BYTES
    """The tenant's own limit on a skill's text."""
    rejection_cooloff_days: Days = 30
    """For how long a rejected skill is not proposed again, unless the reviewer says."""
    max_waiting_proposals: Several = 25
    """How many of one agent's proposals may wait for review."""
    proposal_expiry_days: Days = 30
    """An agent's proposal expires after so long with no decision, unless review is off."""
    stale_after_failing_agents: Several = 2
    """A skill returns to review once it fails for this many agents, and more than it works for."""
    sentinel: Sentinel = Sentinel()
    forge: Forge = Forge()


def schedule_forge() -> None:
    """Successes of one interval share a job, so a tenant that reports none costs nothing."""
    factory = factory_settings.current()
    if factory.enabled:
        _schedule(FORGE_JOB, timezone.now(), factory.forge.interval_seconds)


def schedule_expiry(due: datetime) -> None:
    _schedule(EXPIRY_JOB, due, _HOUR)


def _schedule(kind: str, after: datetime, interval: int) -> None:
    due = (int(after.timestamp()) // interval + 1) * interval
    jobs.enqueue(kind, run_after=datetime.fromtimestamp(due, UTC), once=str(due))


def _on_change(_: object) -> None:
    schedule_forge()
    schedule_expiry(timezone.now())


factory_settings = Section("skills_factory", Factory, on_change=_on_change)

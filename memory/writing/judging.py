"""What the tenant's policy makes of a write: the notes that it leaves, and whether it must wait."""

from collections import Counter
from typing import Any

from core.actor import Actor
from governance.models import Visibility
from governance.policy import governance_settings
from governance.screening import Screen

WIDTH = {Visibility.AGENT.value: 0, Visibility.TEAM.value: 1, Visibility.ORG.value: 2}


def with_findings(notes: dict[str, Any], screen: Screen, *, counted: bool = True) -> dict[str, Any]:
    """`system_metadata`, with what this screen masked and flagged added to what it had."""
    masked = screen.masked if counted else Counter()
    found = {
        "redactions": dict(masked + Counter(notes.get("redactions", {}))),
        "pii_types": sorted(screen.flagged | set(notes.get("pii_types", ()))),
    }
    return {name: value for name, value in (notes | found).items() if value}


def reasons_to_hold(actor: Actor, visibility: str, threats: list[str]) -> list[str]:
    """A private memory has nobody to mislead but its author, so it never waits."""
    if visibility == Visibility.AGENT:
        return []
    policy = governance_settings.current().poisoning
    reasons = list(threats) if policy.action == "hold" else []
    is_wide = WIDTH[visibility] >= WIDTH[policy.wide_from]
    if is_wide and actor.agent is not None and actor.agent.trust < policy.hold_below_trust:
        reasons.append("LOW_TRUST")
    return reasons

"""What a redaction policy makes of a text. Nothing is stored."""

from core.actor import Actor
from core.schema import Output
from governance import scanning
from governance.policy import PiiPolicy, governance_settings
from governance.screening import Screen


class SampleResult(Output):
    text: str
    masked: dict[str, int]
    flagged: list[str]
    refused: list[str]
    """If there are any, a write of this text would fail."""
    threats: list[scanning.Threat]


def preview(*, actor: Actor, text: str, policy: PiiPolicy | None) -> SampleResult:
    actor.require_tenant_admin()
    if policy is not None:
        policy.require_model()
    screen = Screen("read", policy)
    masked = screen.text(text)
    is_scanned = governance_settings.current().poisoning.action != "off"
    return SampleResult(
        text=masked,
        masked=screen.masked,
        flagged=sorted(screen.flagged),
        refused=sorted(screen.refused),
        threats=sorted(scanning.scan(masked)) if is_scanned else [],
    )

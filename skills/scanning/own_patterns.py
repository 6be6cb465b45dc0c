"""What the tenant's own redaction patterns match. A skill's files are never masked."""

from collections.abc import Iterator

from governance.policy import governance_settings
from governance.redaction import Kind
from governance.screening import Screen
from skills.scanning.findings import Finding


def own_patterns(text: str) -> Iterator[Finding]:
    policy = governance_settings.current().pii
    if not policy.patterns:
        return
    only_patterns = policy.model_copy(update={"actions": dict.fromkeys(Kind, "off")})
    for span, handling in Screen("read", only_patterns).matches(text):
        message = f"It holds a match of this tenant's pattern {span.kind!r}."
        yield Finding("OWN_PATTERN", message, handling == "refuse", span.start)

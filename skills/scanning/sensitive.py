"""Credentials and personal data. Skills are full of examples, which only look like them."""

import base64
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from governance.redaction import Kind, find, merge
from skills.scanning.findings import Finding

_PERSONAL: dict[str, tuple[str, str]] = {
    Kind.EMAIL: ("PII_EMAIL", "an email address"),
    Kind.PHONE: ("PII_PHONE", "a phone number"),
    Kind.CREDIT_CARD: ("PII_CC", "a card number"),
    Kind.IBAN: ("PII_IBAN", "a bank account"),
    Kind.NATIONAL_ID: ("PII_SSN", "a national id"),
}
_MADE_UP = re.compile(
    r"example|sample|dummy|placeholder|your|change.?me|redacted|fake|\.\.\.|…|[<>{}$*]"
    r"|x{5}|0{6}|abcdefg|1234567|a1b2c3|^[sr]k_test_",
    re.IGNORECASE,
)
# The token that jwt.io shows, by its subject.
_SAMPLE_JWT = "eyJzdWIiOiIxMjM0NTY3ODkw"
_RANDOM_RUN = re.compile(r"[A-Za-z0-9+/]{16,}")
_ISSUED = re.compile(r"(?:AKIA|ASIA)[A-Z0-9]{16}|xox[a-z]-\d{6,}-|gh[pousr]_\w{36}")


def sensitive_data(text: str) -> Iterator[Finding]:
    for span in merge(find(text)):
        if span.kind in (Kind.API_KEY, Kind.SECRET):
            is_cut_short = text.startswith(("...", "…"), span.end)
            if not is_cut_short and _is_real(_decoded(text[span.start : span.end])):
                yield Finding(
                    "SECRET", "It holds what looks like a real credential.", True, span.start
                )
            else:
                yield Finding(
                    "EXAMPLE_SECRET",
                    "It holds a password or key, probably an example.",
                    False,
                    span.start,
                )
        elif span.kind in _PERSONAL:
            code, what = _PERSONAL[span.kind]
            yield Finding(code, f"It holds {what}.", False, span.start)


def _decoded(value: str) -> str:
    """Base64 makes even "user:password" look generated."""
    with suppress(ValueError):
        if (plain := base64.b64decode(value, validate=True).decode("ascii")).isprintable():
            return plain
    return value


def _is_real(value: str) -> bool:
    """A machine made it: it has a provider's shape, or a long stretch with no pattern."""
    runs = _RANDOM_RUN.findall(value[:2000])
    if value.startswith("-----BEGIN"):
        return sum(map(len, runs)) >= 60
    if _MADE_UP.search(value) or _SAMPLE_JWT in value:
        return False
    is_token = not any(character.isspace() for character in value)
    return is_token and bool(_ISSUED.match(value) or any(map(_is_random, runs)))


def _is_random(run: str) -> bool:
    kinds = ["d" if c.isdigit() else "u" if c.isupper() else "l" for c in run]
    turns = sum(a != b and (a, b) != ("u", "l") for a, b in pairwise(kinds))
    bits = -sum(n / len(run) * math.log2(n / len(run)) for n in Counter(run).values())
    # Words in camel case change from one kind of character to another far less often.
    return turns >= len(run) / 4.5 and bits >= 3

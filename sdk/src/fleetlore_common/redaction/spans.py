"""What can be found, and where."""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    EMAIL = "email"
    PHONE = "phone"
    CREDIT_CARD = "credit_card"
    IBAN = "iban"
    NATIONAL_ID = "national_id"
    IP_ADDRESS = "ip_address"
    API_KEY = "api_key"
    SECRET = "secret"
    PERSON = "person"
    LOCATION = "location"


_PLACEHOLDERS: dict[str, str] = {
    Kind.CREDIT_CARD: "«CARD»",
    Kind.NATIONAL_ID: "«ID»",
    Kind.IP_ADDRESS: "«IP»",
    Kind.PERSON: "«NAME»",
    Kind.LOCATION: "«PLACE»",
}

# When two kinds claim the same characters, the one with the more telling shape names them.
_MOST_SPECIFIC_FIRST = (
    Kind.API_KEY,
    Kind.SECRET,
    Kind.EMAIL,
    Kind.IBAN,
    Kind.NATIONAL_ID,
    Kind.CREDIT_CARD,
    Kind.IP_ADDRESS,
    Kind.PHONE,
    Kind.PERSON,
    Kind.LOCATION,
)
_RANKS: dict[str, int] = {kind: rank for rank, kind in enumerate(_MOST_SPECIFIC_FIRST)}


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    """A `Kind`, or the name of a tenant's own pattern."""


PLACEHOLDER = re.compile(r"«[A-Z][A-Z0-9_]*»")
CONTACT_DETAILS = frozenset({Kind.EMAIL, Kind.PHONE, Kind.PERSON, Kind.LOCATION})
NEVER_VAULTED = frozenset({Kind.API_KEY, Kind.SECRET, Kind.CREDIT_CARD})


def placeholder(kind: str) -> str:
    return _PLACEHOLDERS.get(kind) or f"«{kind.upper()}»"


def merge(spans: Iterable[Span]) -> list[Span]:
    """Put spans in order, joining those that overlap under the kind of the longest."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start < merged[-1].end:
            last = merged[-1]
            kind = min(last, span, key=_precedence).kind
            merged[-1] = Span(last.start, max(last.end, span.end), kind)
        else:
            merged.append(span)
    return merged


def _precedence(span: Span) -> tuple[int, int]:
    return span.start - span.end, _RANKS.get(span.kind, -1)


def mask(text: str, spans: Iterable[Span]) -> str:
    """Replace each span with its placeholder, and overlapping spans with a single one."""
    pieces: list[str] = []
    position = 0
    for span in merge(spans):
        pieces += text[position : span.start], placeholder(span.kind)
        position = span.end
    return "".join(pieces) + text[position:]

"""What can be found, and where."""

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

    @property
    def placeholder(self) -> str:
        return _PLACEHOLDERS[self]


_PLACEHOLDERS = {
    Kind.EMAIL: "«EMAIL»",
    Kind.PHONE: "«PHONE»",
    Kind.CREDIT_CARD: "«CARD»",
    Kind.IBAN: "«IBAN»",
    Kind.NATIONAL_ID: "«ID»",
    Kind.IP_ADDRESS: "«IP»",
    Kind.API_KEY: "«API_KEY»",
    Kind.SECRET: "«SECRET»",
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
)


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind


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
    return span.start - span.end, _MOST_SPECIFIC_FIRST.index(span.kind)

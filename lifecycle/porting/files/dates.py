"""Dates as spreadsheets and people write them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

# Two that differ in every part show which parts a text leaves out.
_DEFAULTS = (datetime(2001, 1, 1, tzinfo=UTC), datetime(2002, 3, 3, tzinfo=UTC))
# Not `GMT+2`, whose sign the library turns round.
_PLAUSIBLE = re.compile(r"(?!.*(?:GMT|UTC)[+-])(?=.*\b\d{4}\b).{8,60}")


def as_iso(text: str) -> str:
    """In ISO 8601 if it has exactly one meaning. Any other is left for the server to refuse."""
    if _is_iso(text) or not _PLAUSIBLE.fullmatch(text):
        return text
    orders = [False] if re.match(r"\d{4}", text) else [False, True]
    try:
        meanings = {
            parser.parse(text, default=default, dayfirst=order, tzinfos=_zone).isoformat()
            for default in _DEFAULTS
            for order in orders
        }
    except (ValueError, OverflowError):
        return text
    return str(meanings.pop()) if len(meanings) == 1 else text


def _is_iso(text: str) -> bool:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return True


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if name and offset is None:
        raise ValueError("A name such as CST stands for several zones.")
    return timezone(timedelta(seconds=offset or 0))

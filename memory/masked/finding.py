"""Finds the memories and turns in which a value was masked. This is for administrators alone."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import F, Func, Q, TextField, Value
from django.db.models.functions import Cast
from django.db.models.lookups import Contains, Regex

from core.users import User
from governance.redaction import Kind, find, placeholder
from governance.screening import Screen

_FEWEST_DIGITS = 7
_NUMBERS = (Kind.PHONE, Kind.NATIONAL_ID, Kind.CREDIT_CARD)
_NAMES = (Kind.PERSON, Kind.LOCATION)
_NO_STAND_IN = "(?!-[a-p]{32})"


def holding(digests: Collection[str], user_keys: Collection[UUID] = ()) -> Q:
    return _has_any(digests) | Q(user_key__in=user_keys) if user_keys else _has_any(digests)


def vaulted() -> Q:
    return _has_any(["sealed"])


def users_named(value: str) -> set[UUID]:
    """An id that is masked is in its user's rows only as their key."""
    return {User.named(each).key for each in (value, value.lower())} if _found_in(value) else set()


def beyond_matching(value: str, columns: Collection[str]) -> Q:
    """The rows that may hold it behind a placeholder whose value has no digest."""
    shown = set(map(placeholder, _kinds_of(value)))
    text = Func(Value(" "), *map(F, columns), function="concat_ws", output_field=TextField())
    in_text = Q(Contains(text, "«"), Regex(text, f"({'|'.join(sorted(shown))}){_NO_STAND_IN}"))
    return _has_any(shown) | (Q(masked_values={}) & in_text)


def _kinds_of(value: str) -> Collection[str]:
    """Without its cue, a number or a name does not show what it is."""
    found = _found_in(value)
    if sum(map(str.isdigit, value)) >= _FEWEST_DIGITS:
        return found or _NUMBERS
    return found or _NAMES


def _found_in(value: str) -> set[str]:
    """By today's policy, or by the default one that it may have been stored under."""
    screen = Screen("log")
    screen.text(value)
    return {*screen.masked, *(span.kind for span in find(value))}


def _has_any(strings: Collection[str]) -> Q:
    text = Cast("masked_values", TextField())
    some = Q(*(Contains(text, f'"{each}"') for each in sorted(strings)), _connector=Q.OR)
    return ~Q(masked_values={}) & some

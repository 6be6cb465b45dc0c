"""The API's errors for a person: with the form's labels in place of the fields' names."""

import re
from collections.abc import Mapping
from typing import Any

from core.errors import FleetloreError, Invalid

_PHRASES = {
    r"^Value error, ": "",
    r"^(?:String|Input|List|Value) should": "It must",
    r"^Field required$": "Fill this in",
    r"be greater than or equal to": "be at least",
    r"be less than or equal to": "be at most",
    r" after validation|, unable to parse.*": "",
    r"a valid UUID.*": "a whole id",
}


def in_words(error: FleetloreError) -> str:
    if not isinstance(error, Invalid):
        return error.message
    return " ".join(problem_in_words(each, each["loc"][1:], {}) for each in error.details["errors"])


def problem_in_words(problem: Mapping[str, Any], within: list[Any], labels: dict[str, str]) -> str:
    """`within` is the part of its place that the field, which it is shown beside, does not tell."""
    message = problem["msg"]
    for phrase, plain in _PHRASES.items():
        message = re.sub(phrase, plain, message)
    message = re.sub(r"\b[a-z]+(?:_[a-z]+)+\b", lambda name: _label(name[0], labels), message)
    steps = (f"line {s + 1}" if isinstance(s, int) else s.replace("_", " ") for s in within)
    place = ", ".join(steps).capitalize()
    return f"{place}{': ' * bool(place)}{message}{'.' * (message[-1:] not in '.?')}"


def _label(name: str, labels: dict[str, str]) -> str:
    """Any other such word may be something that the person has typed."""
    return f"“{labels[name]}”" if name in labels else name

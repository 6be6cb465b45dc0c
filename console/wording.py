"""The API's errors for a person: with no regular expression, and no name from the code."""

import re
from collections.abc import Mapping
from typing import Any

from core.errors import FleetloreError, Invalid

_PATTERN = re.compile(r"String should match pattern '(.*)'", re.DOTALL)
_CLASS = re.compile(r"\[([^]]+)\]")
_RANGES = {"a-z": "lower-case letters", "A-Z": "capitals", "0-9": "digits", "\\d": "digits"}
_MARKS = {"_": "underscores", ".": "dots", "-": "hyphens", "/": "slashes", ":": "colons"}
_LENGTH = re.compile(r"\{\d*,(\d+)\}")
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
    if pattern := _PATTERN.fullmatch(message):
        message = _what_it_takes(pattern[1])
    for phrase, plain in _PHRASES.items():
        message = re.sub(phrase, plain, message)
    message = re.sub(r"\b[a-z]+(?:_[a-z]+)+\b", lambda name: _label(name[0], labels), message)
    steps = (f"line {s + 1}" if isinstance(s, int) else s.replace("_", " ") for s in within)
    place = ", ".join(steps).capitalize()
    return f"{place}{': ' * bool(place)}{message}{'.' * (message[-1:] not in '.?')}"


def _label(name: str, labels: dict[str, str]) -> str:
    """Any other such word may be something that the person has typed."""
    return f"“{labels[name]}”" if name in labels else name


def _what_it_takes(pattern: str) -> str:
    classes = [_kinds(each) for each in _CLASS.findall(pattern)]
    if not classes:
        return "It is not written as it must be"
    said = f"It takes {_listed(list(dict.fromkeys(k for each in classes for k in each)), 'and')}"
    if pattern.startswith("^[") and len(classes[0]) < len(classes[-1]):
        said += f", and begins with one of the {_listed(classes[0], 'or')}"
    if most := _LENGTH.search(pattern):
        said += f". It has at most {int(most[1]) + (len(classes) > 1)} characters"
    return said


def _kinds(characters: str) -> list[str]:
    marks = re.sub(r"\w-\w", "", characters)
    kinds = [name for part, name in _RANGES.items() if part in characters]
    kinds = ["letters", *kinds[2:]] if kinds[:2] == ["lower-case letters", "capitals"] else kinds
    return kinds + [name for mark, name in _MARKS.items() if mark in marks]


def _listed(items: list[str], last: str) -> str:
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))

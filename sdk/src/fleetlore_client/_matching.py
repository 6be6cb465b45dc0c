"""LangGraph's rules for which values a filter selects."""

import operator
from collections.abc import Callable, Mapping
from typing import Any


def _numeric(compare: Callable[[float, float], bool]) -> Callable[[Any, Any], bool]:
    def holds(value: Any, operand: Any) -> bool:
        bound = float(operand)
        try:
            return compare(float(value), bound)
        except (TypeError, ValueError):
            # One agent's odd item must not make every other agent's search fail.
            return False

    return holds


_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": _numeric(operator.gt),
    "$gte": _numeric(operator.ge),
    "$lt": _numeric(operator.lt),
    "$lte": _numeric(operator.le),
}


def has_fields(value: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(_matches(value.get(name), inner) for name, inner in wanted.items())


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        same_shape = isinstance(value, list) and len(value) == len(wanted)
        return same_shape and all(map(_matches, value, wanted))
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if not any(name.startswith("$") for name in wanted):
        return isinstance(value, dict) and has_fields(value, wanted)
    if unknown := wanted.keys() - _OPERATORS:
        raise ValueError(f"Unsupported operator: {min(unknown)}")
    return all(_OPERATORS[name](value, operand) for name, operand in wanted.items())

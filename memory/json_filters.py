"""The language of filters on JSON: a memory's `metadata_filter`, and a document's `where`."""

from typing import Any

from django.db.models import QuerySet

from core.errors import Invalid
from governance.screening import Screen
from memory import json_conditions as conditions
from memory.json_conditions import COMPARISONS, Passes, Test

MAX_CONDITIONS = 50
MAX_LISTED = 1000
MAX_PART_LENGTH = 200

_LOGIC = ("and", "or", "not", "nor")
_OPERATORS = ("eq", "ne", *COMPARISONS, "in", "nin", "contains", "icontains", "exists", "not")
_USE_EQ = 'To match this very value, write {"eq": ...}'


class JsonFilter:
    """Raises `ValueError` for a filter that is unsound, or that has an empty part: a program that
    built one from an empty list would otherwise delete everything."""

    def __init__(self, wanted: dict[str, Any]) -> None:
        self.keys: set[str] = set()
        self.keys_under_operators: set[str] = set()
        self.samples: list[dict[str, Any]] = []
        """The values that it looks for, each as it would be stored."""
        self._doubts: list[tuple[Test, str]] = []
        self._count = 0
        self._test = self._filter(wanted, is_top=True) if wanted else None

    def on(self, column: str) -> list[Passes]:
        return [Passes(column, self._test)] if self._test else []

    def has_a_key(self, column: str) -> Passes:
        each = [conditions.under(key, conditions.is_there()) for key in sorted(self.keys)]
        return Passes(column, conditions.any_of(each))

    def require_unmasked(self, field: str) -> None:
        """An empty answer would be taken to mean that there is no such thing, or no longer."""
        if Screen("read").fields({"metadata": self.samples}) != {"metadata": self.samples}:
            raise Invalid.field(field, "Holds a value that is masked when it is stored")

    def require_known_operators(self, field: str, rows: QuerySet[Any], column: str) -> None:
        """Only the data can tell `{"city": "Oslo"}`, a value, from `{"near": 2}`, a mistake.
        `rows` are those that the caller may read, so that the answer gives nothing away."""
        for test, message in self._doubts:
            if not rows.filter(Passes(column, test)).exists():
                raise Invalid.field(field, message)

    def _filter(self, wanted: Any, *, is_top: bool = False) -> Test:
        if not isinstance(wanted, dict) or not wanted:
            raise ValueError("Each filter under and, or or not must be an object with a key")
        # Together, since redaction takes one entry as a cue for another.
        self.samples.append({k: v for k, v in wanted.items() if not isinstance(v, dict | list)})
        return conditions.all_of([self._entry(*entry, is_top) for entry in wanted.items()])

    def _entry(self, key: str, value: Any, is_top: bool) -> Test:
        has_operators = _are_operators(value)
        # `{"or": {"eq": 1}}` is how a key that is spelt like an operator is named.
        if not (has_operators and value.keys() == {"eq"}):
            if _bare(key) in _LOGIC:
                return self._logic(_bare(key), value)
            if key.startswith("$"):
                raise ValueError(_unknown(key, _LOGIC))
        self.keys.add(key)
        if has_operators or not is_top:
            self.keys_under_operators.add(key)
        if has_operators:
            return conditions.under(key, self._operators(key, value))
        if doubt := _doubt(key, value):
            sign_of_a_value, message = doubt
            if not is_top:
                raise ValueError(message)
            self._doubts.append((conditions.under(key, sign_of_a_value), message))
        return conditions.under(key, self._operator(key, "eq", value))

    def _logic(self, name: str, value: Any) -> Test:
        if _are_operators(value) and not any(_bare(inner) == "not" for inner in value):
            raise ValueError(f'{name} takes filters, which name keys: {{"n": {{"gt": 1}}}}')
        filters = [value] if name == "not" and isinstance(value, dict) else value
        if not isinstance(filters, list) or not filters:
            raise ValueError(f"{name} takes a list of one or more filters")
        tests = [self._filter(each) for each in filters]
        if name == "and":
            return conditions.all_of(tests)
        either = conditions.any_of(tests)
        return either if name == "or" else conditions.negated(either)

    def _operators(self, key: str, operands: dict[str, Any]) -> Test:
        tests = [self._operator(key, _bare(name), each) for name, each in operands.items()]
        return conditions.all_of(tests)

    def _operator(self, key: str, name: str, operand: Any) -> Test:
        self._count += 1
        if self._count > MAX_CONDITIONS:
            raise ValueError(f"A filter takes at most {MAX_CONDITIONS} conditions")
        match name, operand:
            case "eq" | "ne", _:
                test = conditions.one_of([operand])
            case "in" | "nin", list() if 0 < len(operand) <= MAX_LISTED:
                test = conditions.one_of(operand)
            case "gt" | "gte" | "lt" | "lte", _ if type(operand) in (int, float, str):
                test = conditions.compared(name, operand)
            case "contains" | "icontains", str() if 0 < len(operand) <= MAX_PART_LENGTH:
                test = conditions.containing(operand, any_case=name == "icontains")
            case "contains", int() | float():
                test = conditions.all_of([conditions.is_a("array"), conditions.one_of([operand])])
            case "exists", bool():
                self.samples.append({key: None})
                there = conditions.is_there()
                return there if operand else conditions.negated(there)
            case "not", _ if _are_operators(operand):
                return conditions.negated(self._operators(key, operand))
            case _:
                raise ValueError(f"Under {key[:100]!r}, {name} takes {_TAKES[name]}")
        # The last step of a path is the key that redaction would take as its cue.
        self.samples.append({key: operand, key.rpartition(".")[2]: operand})
        return conditions.negated(test) if name in ("ne", "nin") else test


_TAKES = {
    **dict.fromkeys(COMPARISONS, "a number, a date, a time or text"),
    **dict.fromkeys(("in", "nin"), f"a list of 1 to {MAX_LISTED:,} values"),
    "contains": f"a number, a boolean, or text of 1 to {MAX_PART_LENGTH} characters",
    "icontains": f"text of 1 to {MAX_PART_LENGTH} characters",
    "exists": "true or false",
    "not": 'an object of operators, such as {"gt": 1}',
}


def _bare(name: str) -> str:
    return name.removeprefix("$").lower()


def _are_operators(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and all(_bare(n) in _OPERATORS for n in value)


def _unknown(name: str, known: tuple[str, ...]) -> str:
    return f"Unknown operator {name[:100]!r}. There are: {', '.join(known)}"


def _doubt(key: str, value: Any) -> tuple[Test, str] | None:
    """For a value that may be meant as an operator: what stored value would show that it is not,
    and what to say if there is none."""
    if isinstance(value, dict) and value:
        unknown = next(name for name in value if _bare(name) not in _OPERATORS)
        message = f"{_unknown(unknown, _OPERATORS)}. {_USE_EQ}"
        if any(name.startswith("$") or _bare(name) in _OPERATORS for name in value):
            raise ValueError(message)
        return conditions.is_a("object"), message
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        return conditions.is_a("array"), f"{_unknown(key, _LOGIC)}. {_USE_EQ}"
    if value == "*":
        return conditions.one_of(["*"]), f'"*" is no wildcard: write {{"exists": true}}. {_USE_EQ}'
    return None


def sound_filter(wanted: dict[str, Any]) -> dict[str, Any]:
    JsonFilter(wanted)
    return wanted

"""What each operator of a filter means, as SQL over a JSON column.

Each is true or false, never null, so that a negation takes exactly the other rows.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import BooleanField, F, Func

from core.sql import Sql, joined, sql

Test = Callable[[Sql], Sql]
"""From the SQL for a JSON value, the SQL for whether it passes."""

COMPARISONS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}

# PostgreSQL 15 has no cast that may fail quietly, so these admit only what it can read.
_DAY = (
    "(?:[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    "|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    "|(?:[1-9][0-9](?:0[48]|[2468][048]|[13579][26])|(?:[2468][048]|[13579][26])00)-02-29)"
)
_TIME = (
    "[T ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]{1,9})?)?"
    "(?:Z|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)?"
)
_MOMENT = f"^{_DAY}(?:{_TIME})?$"

_ONE_OF = "{value} @> ANY({scalars}::jsonb[]) OR {value} = ANY({others}::jsonb[])"
_NUMBERS = "jsonb_typeof({value}) = 'number' AND {value} {sign} {bound}::jsonb"
_TEXTS = """jsonb_typeof({value}) = 'string' AND {text} COLLATE "C" {sign} {bound}::text"""
_DAYS = """left({text}, 10) COLLATE "C" {sign} {bound}::text AND {text} ~ {moment}::text"""
_MOMENTS = """
    CASE WHEN {text} ~ {moment}::text THEN {text}::timestamptz {sign} {bound}::timestamptz END
"""
# translate(), since lower() knows only ASCII in a database with the locale C.
_CONTAINS = """
    CASE jsonb_typeof({value})
    WHEN 'string' THEN strpos(translate({text}, {cases}::text, {upper}::text), {part}::text) > 0
    WHEN 'array' THEN EXISTS (
        SELECT FROM jsonb_array_elements({value}) item WHERE jsonb_typeof(item) = 'string'
        AND translate(item #>> ARRAY[]::text[], {cases}::text, {upper}::text) = {part}::text
    ) END
"""


class Passes(Func):
    """A test of a column, for `filter()`."""

    output_field = BooleanField()

    def __init__(self, column: str, test: Test) -> None:
        super().__init__(F(column))
        self.test = test

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> tuple[str, Any]:
        text, params = self.test(Sql(*compiler.compile(self.get_source_expressions()[0])))
        return f"({text})", tuple(params)


def all_of(tests: Sequence[Test]) -> Test:
    return lambda value: sql("({all})", all=joined(" AND ", (test(value) for test in tests)))


def any_of(tests: Sequence[Test]) -> Test:
    return lambda value: sql("({any})", any=joined(" OR ", (test(value) for test in tests)))


def negated(test: Test) -> Test:
    return lambda value: sql("(NOT {test})", test=test(value))


def under(key: str, test: Test) -> Test:
    """A key with dots is also a path, in an object that has no key of that very name."""
    template = "({object} -> {key}::text)"
    if "." in key:
        template = f"coalesce({template}, {{object}} #> {{path}}::text[])"
    return lambda value: test(sql(template, object=value, key=key, path=key.split(".")))


def is_there() -> Test:
    return _test("{value} IS NOT NULL")


def is_a(json_type: str) -> Test:
    return _test("jsonb_typeof({value}) = {type}::text", type=json_type)


def one_of(values: Sequence[Any]) -> Test:
    """A scalar is also found in a list. A list or an object must be equal as a whole."""
    scalars = [json.dumps(each) for each in values if not isinstance(each, dict | list)]
    others = [json.dumps(each) for each in values if isinstance(each, dict | list)]
    return _test(_ONE_OF, scalars=scalars, others=others)


def compared(operator: str, bound: float | str) -> Test:
    """The bound's kind decides which values are compared at all, and how."""
    if not isinstance(bound, str):
        template, bound = _NUMBERS, json.dumps(bound)
    elif re.fullmatch(_DAY, bound):
        template = _DAYS
    else:
        template = _MOMENTS if re.fullmatch(_MOMENT, bound) else _TEXTS
    return _test(template, sign=Sql(COMPARISONS[operator]), bound=bound, moment=_MOMENT)


def containing(part: str, *, any_case: bool) -> Test:
    """Text that has this in it, or a list that has it as an item."""
    uppers = {
        case: upper
        for letter in (part if any_case else "")
        if len(upper := letter.upper()) == 1
        for case in (letter, upper.lower())
        if len(case) == 1
    }
    part = "".join(uppers.get(letter, letter) for letter in part)
    return _test(_CONTAINS, part=part, cases="".join(uppers), upper="".join(uppers.values()))


def _test(template: str, **operands: Any) -> Test:
    def test(value: Sql) -> Sql:
        text = sql("({value} #>> ARRAY[]::text[])", value=value)
        return sql("(({test}) IS TRUE)", test=sql(template, value=value, text=text, **operands))

    return test

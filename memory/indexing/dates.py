"""Finds the period that a text names, in English or in figures."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta, timezone

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_AMOUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3} | {w: n for n, w in enumerate(_NUMBERS, 1)}
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_NEAR_DAYS = {
    "day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "tomorrow": 1,
}
_STEPS = {"last": -1, "previous": -1, "this": 0, "next": 1}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_AMOUNT = rf"(?P<amount>\d{{1,3}}|{'|'.join(_AMOUNTS)})(?: of)? (?P<unit>day|week|month|year)s?"


@dataclass(frozen=True, slots=True)
class Period:
    first: date
    last: date
    any_year: bool = False
    """No year was named, so this is only the latest such period."""
    relative: bool = False
    wording: str = field(default="", compare=False)


def _months(year: int, month: int, count: int = 1) -> tuple[date, date]:
    def start(index: int) -> date:
        return date(index // 12, index % 12 + 1, 1)

    index = year * 12 + month - 1
    return start(index), start(index + count) - timedelta(1)


def _calendar(found: dict[str, str], today: date) -> Period:
    name = found.get("month", "")
    month = int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1
    if not 1 <= month <= 12:
        raise ValueError("No such month")
    year = int(found.get("year", today.year - (month > today.month)))
    if "day" in found:
        day = date(year, month, int(found["day"]))
        return Period(day, day, any_year="year" not in found)
    return Period(*_months(year, month), any_year="year" not in found)


def _quarter(found: dict[str, str], today: date) -> Period:
    first = _SEASONS[found["season"]] if "season" in found else 3 * int(found["quarter"]) - 2
    return Period(*_months(int(found["year"]), first, 3))


def _year(found: dict[str, str], today: date) -> Period:
    return Period(*_months(int(found["year"]), 1, 12))


def _near_day(found: dict[str, str], today: date) -> Period:
    day = today + timedelta(_NEAR_DAYS[found["name"]])
    return Period(day, day, relative=True)


def _unit_from(today: date, unit: str, steps: int) -> Period:
    monday = today - timedelta(today.weekday()) + timedelta(weeks=steps if "week" in unit else 0)
    match unit:
        case "day":
            span = (today + timedelta(steps),) * 2
        case "week":
            span = monday, monday + timedelta(6)
        case "weekend":
            span = monday + timedelta(5), monday + timedelta(6)
        case "month":
            span = _months(today.year, today.month + steps)
        case "quarter":
            span = _months(today.year, today.month - (today.month - 1) % 3 + 3 * steps, 3)
        case _:
            span = _months(today.year + steps, 1, 12)
    return Period(span[0], span[1], relative=True)


def _stepped(found: dict[str, str], today: date) -> Period:
    return _unit_from(today, found["unit"], _STEPS[found["step"]])


def _amount(found: dict[str, str]) -> int:
    amount = found.get("amount", "1")
    return int(amount) if amount.isdigit() else _AMOUNTS[amount]


def _ago(found: dict[str, str], today: date) -> Period:
    return _unit_from(today, found["unit"], -_amount(found))


def _trailing(found: dict[str, str], today: date) -> Period:
    return Period(today - timedelta(_amount(found) * _DAYS_IN[found["unit"]]), today, relative=True)


def _weekday(found: dict[str, str], today: date) -> Period:
    ahead = (_WEEKDAYS.index(found["weekday"]) - today.weekday()) % 7
    day = today + timedelta((ahead or 7) if found["step"] == "next" else ahead - 7)
    return Period(day, day, relative=True)


# The most exact form comes first. Numbers and "may" are dates only in telling company, and
# 03/04/2025 never is, since it names one day in New York and another in London.
_FORMS: list[tuple[str, Callable[[dict[str, str], date], Period]]] = [
    (rf"(?<![\d-]){_YEAR}[-/年](?P<month>\d\d?)[-/月](?P<day>\d\d?)(?!\d)", _calendar),
    (rf"(?<![\d.])(?P<day>\d\d)\.(?P<month>\d\d)\.{_YEAR}", _calendar),
    (rf"\b(?P<day>1[3-9]|[23]\d)/(?P<month>\d\d?)/{_YEAR}", _calendar),
    (rf"\b(?P<month>\d\d?)/(?P<day>1[3-9]|[23]\d)/{_YEAR}", _calendar),
    (rf"\b{_DAY} (?:of )?{_MONTH},? ?{_YEAR}", _calendar),
    (rf"\b{_MONTH} {_DAY},? ?{_YEAR}", _calendar),
    (rf"\b{_MONTH},? (?:of )?{_YEAR}", _calendar),
    (rf"(?<![\d-]){_YEAR}(?:-(?=\d\d\b)|年)(?P<month>\d\d?)(?![\d-])", _calendar),
    (rf"\b(?:q(?P<quarter>[1-4])|(?P<season>{'|'.join(_SEASONS)})),? (?:of )?{_YEAR}", _quarter),
    (rf"\b(?:on|of|by|since|until) (?:the )?{_DAY} (?:of )?{_MONTH}", _calendar),
    (rf"\b{_MONTH} {_DAY}(?![:.]\d)", _calendar),
    (rf"\b(?:in|during|of|last|early|late|mid|my|our)[ -]{_MONTH}", _calendar),
    (rf"\b(?P<name>{'|'.join(_NEAR_DAYS)})\b", _near_day),
    (rf"\b{_AMOUNT} ago\b", _ago),
    (rf"\b(?:last|past) {_AMOUNT}\b", _trailing),
    (r"\b(?:past|the last) (?P<unit>week|month|year)\b(?! of)", _trailing),
    (
        rf"\b(?P<step>{'|'.join(_STEPS)}) (?P<unit>weekend|week|month|quarter|year)\b(?! of)",
        _stepped,
    ),
    (rf"\b(?P<step>last|next) (?P<weekday>{'|'.join(_WEEKDAYS)})\b", _weekday),
    (rf"\b(?:in|during|of) {_YEAR}(?! ?(?:ms|bytes|[km]b|rows|tokens)\b)", _year),
]
_PATTERNS = [(re.compile(form), resolve) for form, resolve in _FORMS]

# Every form above holds one of these, so most texts are turned away by one search.
_TIME_WORD = re.compile(
    rf"(?:19|20)\d\d|\b(?:{_MONTH}|(?:to|yester|mon|tues|wednes|thurs|fri|satur|sun)?days?\b"
    r"|(?:to)?night|tomorrow|morning|week|month|quarter|year|recently\b|ago\b|since\b)"
)
_TELLS_TIME = re.compile(
    rf"\b(?:recently|since|the other day|(?:19|20)\d\d|\d\d?:\d\d|{'|'.join(_WEEKDAYS)}"
    rf"|(?:last|next|this|past) (?:{'|'.join(_SEASONS)}|{'|'.join(day[:3] for day in _WEEKDAYS)})"
    r"|ago|for (?:\w+ ){1,2}(?:year|month|week|day)s?)\b"
)
_LATEST_DAY = re.compile(
    rf"\bon (?:(?P<weekday>{'|'.join(_WEEKDAYS)})\b|the (?P<day>\d\d?)(?:st|nd|rd|th)\b(?! \w))"
)
_PAST = re.compile(r"\b(?:did|was|were|had|happened)\b")
_ASKS_WHEN = re.compile(
    r"\W*(?:when|how long|(?:\w+ )?(?:what|which) (?:year|month|date|day|time))\b"
)


def named_period(text: str, today: date) -> Period | None:
    """The most exact period that the text names. Relative wording counts from `today`."""
    text = text.lower()
    if not _TIME_WORD.search(text):
        return None
    for pattern, resolve in _PATTERNS:
        if found := pattern.search(text):
            try:
                period = resolve({k: v for k, v in found.groupdict().items() if v}, today)
                return replace(period, wording=found[0])
            except (ValueError, OverflowError):
                continue  # 31 February, or off the end of the calendar.
    return None


def asked_period(query: str, today: date) -> Period | None:
    """Also "on Tuesday" and "on the 10th", which in a question about the past mean the latest."""
    if period := named_period(query, today):
        return period
    if (found := _LATEST_DAY.search(query.lower())) and _PAST.search(query.lower()):
        for day in (today - timedelta(back) for back in range(min(62, today.toordinal()))):
            if found["weekday"] == _WEEKDAYS[day.weekday()] or found["day"] == str(day.day):
                return Period(day, day, relative=True, wording=found[0])
    return None


def tells_time(text: str) -> bool:
    """Whether the text speaks of a time too loosely for `named_period`."""
    return bool(_TELLS_TIME.search(text.lower()))


def asks_when(query: str) -> bool:
    return bool(_ASKS_WHEN.match(query.lower()))


def offset_of(moment: datetime) -> int:
    """Minutes east of UTC."""
    return (moment.utcoffset() or timedelta()) // timedelta(minutes=1)


def at_offset(moment: datetime, minutes: int) -> datetime:
    try:
        return moment.astimezone(timezone(timedelta(minutes=minutes)))
    except OverflowError:
        return moment  # It is the first or last day of the calendar.

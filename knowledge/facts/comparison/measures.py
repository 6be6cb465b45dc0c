"""Amounts and times, read so that two spellings of one are equal."""

import math
import re
from typing import NamedTuple


class Measure(NamedTuple):
    dimension: str
    amount: float
    unit: str = ""

    @property
    def is_time(self) -> bool:
        return self.dimension in ("year", "quarter", "month", "day", "weekday", "clock")

    def agrees_with(self, other: "Measure") -> bool:
        # Whoever converts an amount rounds it.
        tolerance = 1e-9 if self.unit == other.unit else 0.03
        is_close = math.isclose(self.amount, other.amount, rel_tol=tolerance)
        return self.dimension == other.dimension and is_close


_DAY = 86_400
_SIZES: dict[str, dict[str, float]] = {
    "duration": {
        "ms millisecond": 0.001,
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "d day night": _DAY,
        "wk week": 7 * _DAY,
        "fortnight": 14 * _DAY,
        "mo month": 30.4375 * _DAY,
        "quarter": 91.3125 * _DAY,
        "yr year": 365.25 * _DAY,
    },
    "bytes": {"byte": 1}
    | {f"{p}b": 1000**n for n, p in enumerate("kmgt", 1)}
    | {f"{p}ib {p}i": 1024**n for n, p in enumerate("kmgt", 1)},
    "share": {"% percent": 1, "bp": 0.01},
    "volume": {"ml": 0.001, "litre liter": 1},
    "mass": {"mg": 1e-6, "gram": 0.001, "tonne": 1000, "kg kilo kilogram": 1, "lb pound": 0.4536},
    "length": {"mm": 0.001, "cm": 0.01, "metre meter": 1, "km kilometre kilometer": 1000}
    | {"mile": 1609.3, "ft foot feet": 0.3048, "inch inche": 0.0254},
    "$": {"$ usd dollar": 1, "cent": 0.01},
    "€": {"€ eur euro": 1},
    "£": {"£ gbp": 1},
    "¥": {"¥ jpy yen": 1},
    "°c": {"°c": 1},
    "°f": {"°f": 1},
}
_UNITS = {
    name: Measure(dimension, size, names)
    for dimension, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
}
_EVERY = {"hourly": "hour", "daily": "day", "nightly": "day", "weekly": "week"}
_EVERY |= {"fortnightly": "fortnight", "biweekly": "fortnight", "monthly": "month"}
_EVERY |= {"quarterly": "quarter", "yearly": "year", "annually": "year"}
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_NUMBERS = {name: n for n, name in enumerate(_SMALL)} | {"once": 1, "twice": 2}
_NUMBERS |= {name: 10 * n for n, name in enumerate(_TENS, 2)}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_POWERS = {"hundred": 100, "k": 1e3, "thousand": 1e3, "million": 1e6, "billion": 1e9, "bn": 1e9}
_MONTHS = """january february march april may june july august september october november
    december""".split()  # noqa: SIM905
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

_MONTH = "|".join([*_MONTHS, "sept", *(month[:3] for month in _MONTHS)])
_DATE = r"\d\d?(?:st|nd|rd|th)?"
_DATES = rf"{_DATE}(?: ?(?:-|–|to) ?{_DATE})?"
_SPAN = "second|sec|s|minute|min|hour|hr|h|day|night|week|fortnight|month|mo|quarter|year|yr"
_UNIT = "|".join(sorted(map(re.escape, _UNITS), key=len, reverse=True))
_NUMBER = rf"(?:{'|'.join(_TENS)})[- ](?:{'|'.join(_SMALL[1:10])})|{'|'.join(_NUMBERS)}"

PATTERN = rf"""(?ix:
    (?P<iso>\d{{4}}-\d\d-\d\d)
  | (?P<date>(?:{_DATES}|{"|".join(_ORDINALS)})\ (?:of\ )?(?:{_MONTH})
      |(?:{_MONTH})\.?\ {_DATES}(?!:)
      |(?:mid-)?(?-i:{"|".join(map(str.title, _MONTHS))}))
  | (?P<weekday>(?:{"|".join(_WEEKDAYS)})s?|(?-i:Mon|Tues?|Wed|Thu|Thurs|Fri))
  | (?P<clock>\d\d?(?::\d\d)?\ ?[ap]m|\d\d?:\d\d|noon|midday|midnight)(?:-(?=\d))?
  | (?P<quarter>q[1-4])
  | (?P<ordinal>\d\d?(?:st|nd|rd|th))
  | (?:(?:every|each|once\ (?:an?|per|every))\ (?P<every>{_SPAN})
      |(?P<often>{"|".join(_EVERY)})(?!\ (?!at|on|by|in|from|now|instead|and|to)\w))
  | (?P<sign>(?<![\w-])-)?(?P<currency>[$€£¥])?
    (?P<number>\d{{1,3}}(?:,\d{{3}}){{1,5}}(?:\.\d\d?)?|\d{{1,15}}(?:\.\d{{1,9}})?|{_NUMBER})
    (?:\ ?(?P<power>{"|".join(_POWERS)}|(?-i:M)))?(?:[- ]?(?P<unit>{_UNIT})s?)?
    (?P<times>\ times(?=\ (?:an?|per)\ ))?(?:(?:\ (?:an?|per|each|every)\ |/)(?P<per>{_SPAN}))?
)(?(clock)(?![a-z])|(?!\w|[-./:]\w))""".replace(" ?(?:-|–|to) ?", r"\ ?(?:-|–|to)\ ?")


def read(match: re.Match[str]) -> list[Measure]:
    """What a match of `PATTERN` says. A date is several measures, one for each part."""
    found = {name: text.lower() for name, text in match.groupdict().items() if text}
    match found:
        case {"iso": text}:
            year, month, day = map(int, text.split("-"))
            return [Measure("year", year), Measure("month", month), Measure("day", day)]
        case {"date": text}:
            return _date(text)
        case {"weekday": text}:
            return [Measure("weekday", [day[:3] for day in _WEEKDAYS].index(text[:3]))]
        case {"clock": text}:
            return [Measure("clock", _minutes(text))]
        case {"quarter": text}:
            return [Measure("quarter", int(text[1]))]
        case {"ordinal": text}:
            return [Measure("day", int(text[:-2]))]
        case {"every": text} | {"often": text}:
            return [_UNITS[_EVERY.get(text, text)]]
        case {"number": _}:
            return [_amount(found)]
    return []


def _date(text: str) -> list[Measure]:
    words = re.findall(r"[a-z]+|\d+", text)
    month = next(n for n, name in enumerate(_MONTHS, 1) if any(w[:3] == name[:3] for w in words))
    days = [int(word) for word in words if word.isdigit()]
    days += [_ORDINALS.index(word) + 1 for word in words if word in _ORDINALS]
    return [Measure("month", month), *(Measure("day", day) for day in days)]


def _minutes(text: str) -> int:
    if text[0].isalpha():
        return 0 if text == "midnight" else 720
    hours, minutes, *_ = *map(int, re.findall(r"\d+", text)), 0
    if text.endswith("m"):
        hours = hours % 12 + 12 * text.endswith("pm")
    return 60 * hours + minutes


def _amount(found: dict[str, str]) -> Measure:
    digits = found["number"]
    if digits[0].isalpha():
        amount = float(sum(_NUMBERS[part] for part in re.split("[- ]", digits)))
    else:
        amount = float(digits.replace(",", ""))
    if found.keys() == {"number"} and re.fullmatch(r"(?:19|20)\d\d", digits):
        return Measure("year", amount)
    if power := found.get("power"):
        amount *= _POWERS.get(power, 1e6)
    unit = _UNITS.get(found.get("currency") or found.get("unit", ""), Measure("count", 1))
    amount *= -unit.amount if "sign" in found else unit.amount
    if per := _UNITS.get(found.get("per", "")):
        if amount and (digits in ("once", "twice") or "times" in found):
            return Measure("duration", per.amount / amount, per.unit)
        return Measure(f"{unit.dimension}/time", amount / per.amount, f"{unit.unit}/{per.unit}")
    return Measure(unit.dimension, amount, unit.unit)

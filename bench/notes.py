"""Notes as programs write them: one template each, and other numbers every time."""

import itertools
import random
import re
from collections.abc import Iterator
from datetime import date, timedelta

TEMPLATES = (
    "Order {serial} shipped to warehouse {small} on {day}.",
    "Service billing-{serial} has a timeout of {small} s.",
    "Build #{serial} of the mobile app passed {large} tests in {small} minutes.",
    "Sensor TH{serial} is mounted on floor {small} and reports every {large} seconds.",
    "The backup of host db-{serial}.internal takes {large} GB.",
)
_VALUE = re.compile(r"\d+(?= (?:s|seconds|GB)\.)")


def templated(count: int) -> list[str]:
    """All are true at once, since each is about a thing of its own."""
    return list(itertools.islice(_notes(), count))


def with_another_value(note: str) -> str | None:
    """None for a note that tells of an event, which stays true."""
    changed = _VALUE.sub(lambda value: str(int(value[0]) + 15), note)
    return changed if changed != note else None


def _notes() -> Iterator[str]:
    chance = random.Random(0)
    for serial, template in zip(itertools.count(1), itertools.cycle(TEMPLATES)):
        day = date(2026, 1, 1) + timedelta(chance.randrange(200))
        small, large = chance.randint(2, 60), chance.randint(100, 999)
        yield template.format(serial=serial, small=small, large=large, day=day)

"""The time that a request or a job may take.

Past it, the work fails wherever it waits for the database, a model or another server, and its
transaction is rolled back. If it is still running at twice its budget, the watchdog ends the
process. Python has no safe way to stop one thread.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import OperationalError

from core import watchdog


class OutOfTime(OperationalError):
    """To what catches it, it is an outage: no one item is to blame, and nothing more will work."""


class _Budget(threading.local):
    ends_at: float | None = None


_budget = _Budget()


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Gives this thread a budget for the block. Blocks do not nest: use `renew` in one."""
    renew(seconds)
    try:
        yield
    finally:
        lift()


def renew(seconds: float) -> None:
    _budget.ends_at = ends_at = time.monotonic() + seconds
    watchdog.overdue_at[threading.get_ident()] = ends_at + seconds


def lift() -> None:
    """For work that is long by nature."""
    _budget.ends_at = None
    watchdog.overdue_at.pop(threading.get_ident(), None)


@contextmanager
def paused() -> Iterator[None]:
    """For what a process does once. A replacement would have to do it too, and be ended in turn."""
    thread, began = threading.get_ident(), time.monotonic()
    ends_at, overdue_at = _budget.ends_at, watchdog.overdue_at.get(thread)
    lift()
    try:
        yield
    finally:
        if ends_at is not None and overdue_at is not None:
            took = time.monotonic() - began
            _budget.ends_at, watchdog.overdue_at[thread] = ends_at + took, overdue_at + took


def is_spent() -> bool:
    return _budget.ends_at is not None and time.monotonic() >= _budget.ends_at


def check() -> float | None:
    """Raises if the budget is spent. Returns the seconds that are left, if there is one."""
    if _budget.ends_at is None:
        return None
    if (left := _budget.ends_at - time.monotonic()) <= 0:
        raise OutOfTime("The time budget is spent.")
    return left


def at_most(seconds: float) -> float:
    """A timeout that does not outlast the budget."""
    return min(seconds, check() or seconds)

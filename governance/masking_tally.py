"""Counts what is masked for storage during a request, so that its sender can be told."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from audit.changes.journal import watched

_counters: ContextVar[list[Counter[str]] | None] = ContextVar("masking tally", default=None)


@contextmanager
def tallying() -> Iterator[None]:
    token = _counters.set([])
    try:
        yield
    finally:
        _counters.reset(token)


def include(found: Counter[str]) -> None:
    """`found` is read later, when its screen has filled it. A rehearsal stores nothing."""
    watch = watched.get()
    if (counters := _counters.get()) is not None and not (watch and watch.is_preview):
        counters.append(found)


def masked_so_far() -> Counter[str]:
    return sum(_counters.get() or [], Counter())

"""Saves what can be saved of a batch, where no job could stand for the rest."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from django.db import InterfaceError, OperationalError, transaction

Item = TypeVar("Item")

# PostgreSQL's class for a value that is too large or too deep, which no wait will change.
_LIMIT_EXCEEDED = "54"


def is_database_trouble(error: Exception) -> bool:
    """Whether the same statement may well succeed later."""
    state = getattr(error.__cause__, "sqlstate", None) or ""
    is_operational = isinstance(error, OperationalError | InterfaceError)
    return is_operational and not state.startswith(_LIMIT_EXCEEDED)


def unsaved(
    items: list[Item], save: Callable[[list[Item]], None]
) -> Iterator[tuple[Item, Exception]]:
    """Halves what fails until each culprit stands alone, and gives those with their errors."""
    try:
        with transaction.atomic():
            save(items)
        return
    except Exception as error:
        if is_database_trouble(error):
            raise
        if len(items) == 1:
            yield items[0], error
            return
    yield from unsaved(items[: len(items) // 2], save)
    yield from unsaved(items[len(items) // 2 :], save)

"""For work on whole schemas, beside a server that goes on serving."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from core.locks import Lock

SIDE_PREFIX = "compacting_"
"""Before a schema's name, it names the one in which a table of that schema is being copied."""

_LOCK = Lock.named("maintenance")
_POLL_SECONDS = 0.2
_TIMEOUTS = ["statement_timeout", "idle_in_transaction_session_timeout"]


def execute(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement)


@contextmanager
def alone(on_waiting: Callable[[], None]) -> Iterator[None]:
    """One backup, restore, compaction or rebuild at a time, and no tenant is dropped meanwhile."""
    # By polling, since a statement that waits has a snapshot, which the holder may be waiting out.
    if not _LOCK.try_to_take(until_released=True):
        on_waiting()
        while not _LOCK.try_to_take(until_released=True):
            time.sleep(_POLL_SECONDS)
    try:
        execute(";".join(f"SET {name} = 0" for name in _TIMEOUTS))
        yield
    finally:
        if connection.is_usable():
            execute(";".join(f"RESET {name}" for name in _TIMEOUTS))
            _LOCK.release()


def try_alone() -> bool:
    """The same, until the transaction ends. False if another is at work."""
    return _LOCK.try_to_take()


@contextmanager
def snapshot() -> Iterator[None]:
    """A transaction that sees the database as it was at one moment."""
    with transaction.atomic(durable=True):
        execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def give_way() -> None:
    """This transaction fails rather than wait long for a lock, so a deadlock costs no request."""
    execute("SET LOCAL lock_timeout = '500ms'")

"""Takes locks that requests must wait for, and never keeps them waiting long for its own turn.

PostgreSQL queues every request behind a lock that is only being asked for.
"""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from django.db import OperationalError, transaction
from psycopg.errors import DeadlockDetected, LockNotAvailable, QueryCanceled

from core.errors import Conflict
from core.maintenance import execute

PATIENCE_SECONDS = 300

# Under `deadlock_timeout`, so that in a deadlock it is never the request that fails.
_WAIT = "'500ms'"
_PAUSE_SECONDS = 0.5

Result = TypeVar("Result")


def briefly(tables: Iterable[str], mode: str, work: Callable[[], None]) -> float:
    """Does the work in a transaction that has locked the tables. Returns the seconds it took."""
    listed = ", ".join(dict.fromkeys(tables))

    @transaction.atomic
    def attempt() -> float:
        # This holds up no request, and waits for long enough that autovacuum gives way.
        execute(f"SET LOCAL lock_timeout = '5s'; LOCK {listed} IN SHARE UPDATE EXCLUSIVE MODE")
        execute(f"SET LOCAL lock_timeout = {_WAIT}; SET LOCAL statement_timeout = {_WAIT}")
        execute(f"LOCK {listed} IN {mode} MODE")
        execute("SET LOCAL statement_timeout = 0")
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return _until_let_in(attempt, listed)


def vacuum_in_full(table: str, options: str = "FULL, ANALYZE") -> None:
    """Requests wait while it runs, so it is for small tables."""
    execute(f"SET lock_timeout = {_WAIT}")
    try:
        _until_let_in(lambda: execute(f"VACUUM ({options}) {table}"), table)
    finally:
        execute("RESET lock_timeout")


def _until_let_in(attempt: Callable[[], Result], tables: str) -> Result:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return attempt()
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable | QueryCanceled | DeadlockDetected):
                raise
        if time.monotonic() > deadline:
            raise Conflict(f"Other transactions never let go of {tables}. Compact again later.")
        time.sleep(_PAUSE_SECONDS)

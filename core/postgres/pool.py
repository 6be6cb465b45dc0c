"""A pool that says at once that the database is away, and notices at once that it is back."""

import math
import select
import time
from contextlib import suppress
from typing import Any

from psycopg import Error, OperationalError
from psycopg_pool import ConnectionPool, PoolTimeout

from core import budgets
from core.postgres.connection import Connection

_LOOK_SECONDS = 0.2
_TRUSTED_SECONDS = 1


class Pool(ConnectionPool[Connection]):
    """While the database is away, callers look for it together for a moment, and for the next
    moment fail without looking. So no queue builds up behind threads that wait.
    """

    def __init__(self, **options: Any) -> None:
        # No attempt is put off until later, when it would hold the place of a caller's own.
        super().__init__(connection_class=Connection, reconnect_timeout=0, **options)
        self._needs_primary = options["kwargs"].get("target_session_attrs") == "read-write"
        self._is_away = False
        self._answered_at = self._checked_at = self._looking_until = -math.inf

    def getconn(self, timeout: float | None = None) -> Connection:
        deadline = time.monotonic() + budgets.at_most(self.timeout if timeout is None else timeout)
        broken = 0
        while True:
            if self._is_away:
                deadline = min(deadline, self._end_of_look())
            if (left := deadline - time.monotonic()) <= 0:
                raise PoolTimeout("no connection to be had")
            # In short waits, since each makes the pool try to connect.
            with suppress(PoolTimeout):
                if self._works(connection := super().getconn(min(left, _LOOK_SECONDS))):
                    return connection
                # Then new ones break too, as behind a pooler whose database is away.
                if (broken := broken + 1) > self.max_size:
                    self.reconnect_failed()

    def reconnect_failed(self) -> None:
        # One that answers on the connections that it has is only refusing more of them.
        if time.monotonic() > self._answered_at + _LOOK_SECONDS:
            self._is_away = True

    def _end_of_look(self) -> float:
        if (now := time.monotonic()) > self._looking_until + _LOOK_SECONDS:
            self._looking_until = now + _LOOK_SECONDS
        return self._looking_until

    def _works(self, connection: Connection) -> bool:
        """The pool's own check sleeps for seconds between stale connections."""
        try:
            if not self._is_trusted(connection):
                self.check_connection(connection)
                self._checked_at = time.monotonic()
            if self._needs_primary and connection.is_read_only:
                raise OperationalError("This host is no longer the primary.")
        except BaseException as error:
            connection.close()
            self.putconn(connection)
            if isinstance(error, Error):
                return False
            raise
        self._is_away, self._answered_at = False, time.monotonic()
        return True

    def _is_trusted(self, connection: Connection) -> bool:
        """Saves a busy process the round trip. A server that hangs up leaves something to read."""
        if self._is_away or time.monotonic() > self._checked_at + _TRUSTED_SECONDS:
            return False
        incoming = select.poll()
        incoming.register(connection.fileno(), select.POLLIN)
        return not incoming.poll(0)

    def _get_ready_connection(self, timeout: float | None) -> Connection | None:
        """The one that was used last, whose server process has its plans and pages at hand."""
        self._pool.rotate(1)
        return super()._get_ready_connection(timeout)

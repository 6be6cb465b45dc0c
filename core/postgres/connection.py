"""A connection that keeps to its thread's time budget, and lets go of a former primary."""

from typing import Any

import psycopg
from psycopg.errors import ReadOnlySqlTransaction

from core import budgets


class Connection(psycopg.Connection[Any]):
    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """Every exchange with the server comes through here."""
        try:
            timeout = budgets.check() if timeout is None else budgets.at_most(timeout)
            return super().wait(gen, interval, timeout)
        except ReadOnlySqlTransaction as error:
            # A new connection may find the new primary.
            self.close()
            raise psycopg.OperationalError("The database takes no writes.") from error
        except (psycopg.OperationalError, budgets.OutOfTime):
            if budgets.is_spent():
                # Not a cancellation, which a frozen server would not heed, and which would let a
                # commit that is waiting for its synchronous standby be seen without it.
                self.close()
                budgets.check()
            raise

    @property
    def is_read_only(self) -> bool:
        """As the server last said, which costs no round trip."""
        return self.pgconn.parameter_status(b"default_transaction_read_only") == b"on"

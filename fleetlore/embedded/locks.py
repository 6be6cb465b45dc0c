"""File locks. The kernel frees one when its last holder dies, so none is ever stale."""

import fcntl
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

POLL_SECONDS = 0.05


class Lock:
    """An open lock file. A child that inherits `fd` holds the lock for as long as it lives."""

    def __init__(self, fd: int) -> None:
        self.fd = fd

    def acquire(self, *, within: float = 0) -> bool:
        """Try for some seconds to take the lock, and say whether that worked."""
        deadline = time.monotonic() + within
        while True:
            try:
                fcntl.flock(self.fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    return False
                time.sleep(POLL_SECONDS)
            else:
                return True

    def wait(self, explanation: str) -> None:
        """Take the lock however long that takes, explaining any noticeable delay."""
        if not self.acquire(within=1):
            print(explanation, file=sys.stderr)
            fcntl.flock(self.fd, fcntl.LOCK_EX)

    def share(self) -> None:
        fcntl.flock(self.fd, fcntl.LOCK_SH)

    def release(self) -> None:
        fcntl.flock(self.fd, fcntl.LOCK_UN)


@contextmanager
def open_lock(path: Path) -> Iterator[Lock]:
    with path.open("a") as file:
        yield Lock(file.fileno())

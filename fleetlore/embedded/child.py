"""Child processes that cannot outlive the process that started them."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from signal import Signals
from typing import Any, Self

from fleetlore.embedded.locks import Lock
from fleetlore.errors import StartError

POLL_SECONDS = 0.05
LOG_LINES_IN_ERRORS = 10


def python_module(module: str, *arguments: str | Path) -> list[str | Path]:
    # -P keeps the current directory off sys.path, where a stray `memory.py` would shadow ours.
    return [sys.executable, "-P", "-m", module, *arguments]


@dataclass
class Child:
    """A program in a process group of its own, where Ctrl-C cannot stop it out of turn.

    The group is led by a guard: a shell that waits on a pipe from this process and, once the pipe
    closes, signals its own group. So even `kill -9` leaves no orphan, and nobody has to act on a
    recorded process id, which may since have been given to a stranger.
    """

    name: str
    command: Sequence[str | Path]
    popen_options: Mapping[str, Any] = field(default_factory=dict)
    log: Path | None = None
    lock: Lock | None = None
    stop_signal: Signals = Signals.SIGTERM
    orphan_signal: Signals = Signals.SIGKILL
    grace_seconds: float = 5

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def exit_status(self) -> int | None:
        return self._process.poll()

    def start(self) -> None:
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; kill -{self.orphan_signal:d} 0"],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        with ExitStack() as files:
            output = files.enter_context(self.log.open("ab")) if self.log else None
            self._log_start = output.tell() if output else 0
            self._process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[self.lock.fd] if self.lock else [],
                process_group=self._guard.pid,
                **self.popen_options,
            )
        self.started_at = time.monotonic()

    def stop(self) -> None:
        """Ask the program to stop, then kill whatever is left of its group."""
        if self._guard.returncode is not None:
            return
        self._process.send_signal(self.stop_signal)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(self.grace_seconds)
        # Until the guard is reaped, its id cannot name any other group.
        os.killpg(self._guard.pid, Signals.SIGKILL)
        self._process.wait()
        self._guard.communicate()

    def run(self) -> None:
        """Run the program to a successful end."""
        with self:
            if self._process.wait() != 0:
                raise self.failure()

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        while not is_ready():
            if self.exit_status is not None:
                raise self.failure()
            time.sleep(POLL_SECONDS)

    def failure(self) -> StartError:
        summary = f"{self.name} ended with exit status {self.exit_status}."
        if not self.log:
            return StartError(summary)
        lines = self.log.read_bytes()[self._log_start :].decode(errors="replace").splitlines()
        return StartError("\n".join([f"{summary} From {self.log}:", *lines[-LOG_LINES_IN_ERRORS:]]))

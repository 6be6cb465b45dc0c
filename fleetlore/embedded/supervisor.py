"""`fleetlore serve`: starts every process, keeps them running, and stops them in reverse."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NoReturn

from fleetlore.embedded import services
from fleetlore.embedded.address import Address
from fleetlore.embedded.application import Application
from fleetlore.embedded.child import Child
from fleetlore.embedded.folder import DataFolder
from fleetlore.embedded.locks import open_lock
from fleetlore.errors import StartError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
WATCH_SECONDS = 0.2
FIRST_DELAY_SECONDS = 0.5
LONGEST_DELAY_SECONDS = 30
# Long enough for the children of a killed server to be killed in their turn.
HANDOVER_SECONDS = 1.5


def serve(
    folder: DataFolder,
    address: Address,
    *,
    workers: int,
    before_ready: Callable[[], None] = lambda: None,
) -> None:
    with _until_signalled(), ExitStack() as stack:
        lock = stack.enter_context(open_lock(folder.subfolder("locks") / "server"))
        if not lock.acquire(within=HANDOVER_SECONDS):
            raise StartError(
                f"Another server is already using {folder.path}. "
                "Stop it, or choose another --data-dir."
            )
        address.require_free()
        folder.address_file.write_text(address.url)
        embedded = stack.enter_context(services.running(folder))

        application = Application(folder, address, lock)
        # The web server loads its code meanwhile, and then waits for this lock.
        preparing = stack.enter_context(open_lock(folder.preparing))
        preparing.wait("Waiting for another server's preparations ...")
        web = stack.enter_context(ExitStack())
        web_server = web.enter_context(application.web_server(workers=workers))
        application.preparation().run()
        preparing.release()
        web_server.wait_until(lambda: address.answers("/api/v1/health"))
        worker = stack.enter_context(application.worker())
        # So that it stops before the worker does.
        stack.enter_context(web.pop_all())
        before_ready()

        print(f"The manual is at {address.url}/docs/")
        print(f"Fleetlore is ready at {address.url}", flush=True)
        _keep_running([*embedded, worker, web_server])


class _StopRequested(BaseException):
    pass


@contextmanager
def _until_signalled() -> Iterator[None]:
    """Leave the block, wherever it has got to, at the first SIGINT or SIGTERM."""

    def stop(*_: object) -> NoReturn:
        # A second Ctrl-C must not cut the clean-up short.
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: None)
        raise _StopRequested

    with suppress(_StopRequested):
        for number in STOP_SIGNALS:
            signal.signal(number, stop)
        yield


class _Restarter:
    """Restarts one child, waiting twice as long each time that it dies young."""

    def __init__(self, child: Child) -> None:
        self.child = child
        self.delay = FIRST_DELAY_SECONDS
        self.restart_at: float | None = None

    def check(self) -> None:
        now = time.monotonic()
        if self.restart_at is None and self.child.exit_status is not None:
            self.child.stop()
            if now - self.child.started_at > LONGEST_DELAY_SECONDS:
                self.delay = FIRST_DELAY_SECONDS
            print(f"{self.child.failure()}\nRestarting it in {self.delay:g} s.", file=sys.stderr)
            self.restart_at = now + self.delay
            self.delay = min(2 * self.delay, LONGEST_DELAY_SECONDS)
        elif self.restart_at is not None and now >= self.restart_at:
            self.restart_at = None
            self.child.start()


def _keep_running(children: list[Child]) -> NoReturn:
    restarters = [_Restarter(child) for child in children]
    while True:
        time.sleep(WATCH_SECONDS)
        for restarter in restarters:
            restarter.check()

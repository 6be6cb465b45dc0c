"""Starts and stops the services that the environment does not supply."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from fleetlore.embedded.child import POLL_SECONDS, Child
from fleetlore.embedded.folder import DataFolder
from fleetlore.embedded.locks import Lock, open_lock
from fleetlore.embedded.postgres import Postgres
from fleetlore.embedded.sockets import make_socket_folder
from fleetlore.embedded.valkey import Valkey
from fleetlore.errors import StartError

Service = Postgres | Valkey

# Long enough for the services of a killed server to finish shutting down.
HANDOVER_SECONDS = 15


@contextmanager
def running(folder: DataFolder) -> Iterator[list[Child]]:
    """Run the folder's services for the length of the block."""
    with ExitStack() as stack:
        children = []
        for service in _embedded_services(folder):
            ownership = stack.enter_context(_open_lock(service, "owner"))
            if not ownership.acquire(within=HANDOVER_SECONDS):
                raise StartError(
                    f"Another process, perhaps manage.py, is running {service.name} "
                    f"for {folder.path}. Let it finish, or stop it."
                )
            children.append(stack.enter_context(_started(service, ownership)))
        yield children


@contextmanager
def available(folder: DataFolder) -> Iterator[list[Service]]:
    """Use the folder's services if they are running, and otherwise run them for the block."""
    services = _embedded_services(folder)
    with ExitStack() as stack:
        for service in services:
            stack.enter_context(_borrowed_or_started(service))
        yield services


def _embedded_services(folder: DataFolder) -> list[Service]:
    replaced_by: dict[type[Service], str] = {Postgres: "DATABASE_URL", Valkey: "CELERY_BROKER_URL"}
    return [kind(folder) for kind, url in replaced_by.items() if not os.environ.get(url)]


@contextmanager
def _started(service: Service, ownership: Lock) -> Iterator[Child]:
    make_socket_folder(service.folder)
    try:
        with service.prepare(ownership) as child:
            child.wait_until(service.is_ready)
            yield child
    finally:
        # This fails until the last service has taken its socket away.
        with suppress(OSError):
            service.folder.sockets.rmdir()


@contextmanager
def _borrowed_or_started(service: Service) -> Iterator[None]:
    with _open_lock(service, "owner") as ownership, _open_lock(service, "users") as users:
        while not ownership.acquire():
            users.share()
            if service.is_ready():
                yield
                return
            users.release()
            time.sleep(POLL_SECONDS)

        with _started(service, ownership):
            try:
                yield
            finally:
                users.wait(f"Keeping {service.name} running until other commands are done ...")


def _open_lock(service: Service, role: str) -> AbstractContextManager[Lock]:
    return open_lock(service.folder.subfolder("locks") / f"{service.name}-{role}")

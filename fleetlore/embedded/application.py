"""The processes that run Django: the preparation, the background worker and the web server."""

import os
from pathlib import Path

from fleetlore import processes
from fleetlore.embedded.address import Address
from fleetlore.embedded.child import Child, python_module
from fleetlore.embedded.folder import DataFolder
from fleetlore.embedded.locks import Lock


class Application:
    def __init__(self, folder: DataFolder, address: Address, lock: Lock) -> None:
        self.folder = folder
        self.address = address
        self.lock = lock
        # Celery and Granian both put their working directory first on sys.path, despite -P.
        self.working_directory = folder.subfolder("run")

    def preparation(self) -> Child:
        command = python_module("django", "prepare", "--url", self.address.url)
        return self._child("Preparing the database", command)

    def worker(self) -> Child:
        clock = ("--include", "fleetlore.embedded.clock")
        # With no parent process to replace it: the supervisor does that.
        worker = processes.worker(concurrency=1, pool="solo")
        command = python_module(processes.WATCHED, *worker, *clock)
        quiet = processes.CELERY_ROOT_WARNING
        return self._child("The background worker", command, PYTHONWARNINGS=quiet)

    def web_server(self, *, workers: int) -> Child:
        command = python_module(
            processes.WATCHED, *processes.web(self.address.ip, self.address.port, workers=workers)
        )
        metrics = processes.metrics_environment(self.folder.subfolder("metrics"), workers=workers)
        return self._child("The web server", command, **metrics)

    def _child(self, name: str, command: list[str | Path], **defaults: str) -> Child:
        environment = {
            # glibc would give each thread a heap of its own, and each keeps what it once needed.
            "MALLOC_ARENA_MAX": "2",
            **defaults,
            **os.environ,
            **paths_made_absolute(),
            "DJANGO_SETTINGS_MODULE": "fleetlore.settings",
            "FLEETLORE_DATA_DIR": str(self.folder.path),
            "PYTHONUNBUFFERED": "1",
        }
        options = {"env": environment, "cwd": self.working_directory}
        return Child(name, command, popen_options=options, lock=self.lock)


def paths_made_absolute() -> dict[str, str]:
    return {
        name: str(Path(value).absolute())
        for name, value in os.environ.items()
        if (name.startswith("FLEETLORE_") and name.endswith("_DIR") and value)
        or (
            name in ("EMBEDDING_MODEL", "RERANK_MODEL", "ENTAILMENT_MODEL")
            and value
            and Path(value).is_dir()
        )
    }

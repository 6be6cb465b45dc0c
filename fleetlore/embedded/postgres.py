"""The embedded PostgreSQL, with pgvector."""

import shutil
from pathlib import Path
from signal import Signals

from fleetlore.embedded.account import account_for
from fleetlore.embedded.child import Child
from fleetlore.embedded.folder import DATABASE_PORT, DATABASE_USER, DataFolder
from fleetlore.embedded.locks import Lock
from fleetlore.embedded.programs import installed
from fleetlore.embedded.sockets import accepts_connections

VERSION_FOR_NEW_FOLDERS = "18"

SETTINGS = {
    "listen_addresses": "",
    "port": DATABASE_PORT,
    "fsync": "on",
    "synchronous_commit": "on",
    "shared_buffers": "512MB",
    "work_mem": "16MB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "2GB",
    "autovacuum_naptime": "10s",
    "random_page_cost": 1.1,
    "jit": "off",
    "timezone": "UTC",
    "log_checkpoints": "off",
    # Statements, error details and even some error messages quote values, and the text of a
    # memory must not reach a log. In this one setting, `log` ranks above `error`.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}


class Postgres:
    name = "postgres"

    def __init__(self, folder: DataFolder) -> None:
        self.folder = folder
        folder.subfolder("postgres")
        self.cluster = folder.cluster
        self.account = account_for(folder)
        version = self._major_version()
        self.programs = installed(
            f"postgresql-{version}",
            [f"postgresql {version}.*", "pgvector"],
            for_another_user=self.account.other_user is not None,
        )

    def prepare(self, lock: Lock) -> Child:
        self.account.admit(self.folder, self.programs / "postgres")
        if not self.cluster.exists():
            self._create_cluster(lock)
        # Every PostgreSQL process inherits the lock, so holding it proves these files stale.
        # PostgreSQL would go by the process id in them, which may be in use again.
        (self.cluster / "postmaster.pid").unlink(missing_ok=True)
        Path(f"{self.folder.database_socket}.lock").unlink(missing_ok=True)
        return self._server(lock)

    def is_ready(self) -> bool:
        try:
            status = (self.cluster / "postmaster.pid").read_bytes().split()[-1:]
        except FileNotFoundError:
            return False
        return status == [b"ready"] and accepts_connections(self.folder.database_socket)

    def _major_version(self) -> str:
        if self.cluster.exists():
            return (self.cluster / "PG_VERSION").read_text().strip()
        return VERSION_FOR_NEW_FOLDERS

    def _create_cluster(self, lock: Lock) -> None:
        # Built aside and then renamed, so that a cluster that exists is a whole one.
        draft = self.cluster.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        initdb = [
            f"--pgdata={draft}",
            f"--username={DATABASE_USER}",
            "--auth=trust",
            "--encoding=UTF8",
            "--locale=C",
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
        ]
        self._program("initdb", initdb, lock).run()
        draft.rename(self.cluster)

    def _server(self, lock: Lock) -> Child:
        settings = SETTINGS | {"unix_socket_directories": self.folder.sockets}
        options = [f"--{name}={value}" for name, value in settings.items()]
        server = self._program("postgres", ["-D", str(self.cluster), *options], lock)
        # SIGINT is the fast shutdown: it waits for no client, and leaves nothing to recover.
        server.stop_signal = server.orphan_signal = Signals.SIGINT
        server.grace_seconds = 60
        return server

    def _program(self, name: str, arguments: list[str], lock: Lock) -> Child:
        return Child(
            name,
            [*self.account.launcher, self.programs / name, *arguments],
            popen_options={"cwd": "/", **self.account.popen_options},
            log=self.folder.subfolder("logs") / "postgres.log",
            lock=lock,
        )

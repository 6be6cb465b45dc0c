"""PostgreSQL on two hosts, each with a small volume. One streams to the other."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg

from bench.faults.network import SUBNET, Hosted, Network, as_root
from bench.faults.waiting import wait_for
from fleetlore.embedded.folder import DATABASE_NAME, DATABASE_USER, DataFolder
from fleetlore.embedded.locks import open_lock
from fleetlore.embedded.postgres import Postgres
from fleetlore.embedded.sockets import make_socket_folder

HOSTS = ("database 1", "database 2")

_VOLUME = "768m"
_SETTINGS = {
    "shared_buffers": "128MB",
    "max_wal_size": "96MB",
    "wal_keep_size": "96MB",
    "wal_retrieve_retry_interval": "500ms",
}


class Node:
    def __init__(self, stack: ExitStack, network: Network, scratch: Path, host: str) -> None:
        self.host, self.folder = host, DataFolder(scratch / host.replace(" ", "-"))
        volume = str(self.folder.subfolder("postgres"))
        as_root("mount", "-t", "tmpfs", "-o", f"size={_VOLUME},mode=700", "fleetlore", volume)
        stack.callback(as_root, "umount", "--lazy", volume)
        make_socket_folder(self.folder)
        self._postgres = Postgres(self.folder)
        lock = stack.enter_context(open_lock(self.folder.subfolder("locks") / "postgres-owner"))
        alone = self._postgres.prepare(lock)
        with (self.folder.cluster / "pg_hba.conf").open("a") as rules:
            rules.write(f"host all,replication all {SUBNET} trust\n")
        (other,) = set(HOSTS) - {host}
        self._source = f"host={network.address(other)} user={DATABASE_USER}"
        settings = _SETTINGS | {
            "listen_addresses": network.address(host),
            "primary_conninfo": f"{self._source} application_name=standby",
        }
        alone.command = [*alone.command, *(f"--{name}={value}" for name, value in settings.items())]
        self.server = Hosted(**vars(alone), network=network, host=host)

    def ask(self, statement: str) -> list[Any]:
        where = f"host={self.folder.sockets} user={DATABASE_USER} dbname={DATABASE_NAME}"
        with psycopg.connect(where, autocommit=True) as database:
            answer = database.execute(statement)
            return [value for (value,) in answer] if answer.description else []

    def await_start(self) -> None:
        def answers() -> bool:
            # It gives up if it cannot recover for want of room.
            if self.server.exit_status is not None:
                self.server.stop()
                self.server.start()
            with suppress(psycopg.OperationalError):
                return bool(self.ask("SELECT true"))
            return False

        wait_for(self.host, answers, 0.1)

    def copy_the_other(self) -> None:
        """With this one stopped. It then starts as a standby."""
        shutil.rmtree(self.folder.cluster)
        account, server = self._postgres.account, self.server
        command = [*account.launcher, str(self._postgres.programs / "pg_basebackup")]
        command += [f"--dbname={self._source}", f"--pgdata={self.folder.cluster}"]
        command += ["--checkpoint=fast", "--no-manifest"]
        where: dict[str, Any] = {"network": server.network, "host": self.host}
        Hosted("pg_basebackup", command, server.popen_options, server.log, **where).run()
        (self.folder.cluster / "standby.signal").touch()

    @contextmanager
    def full(self) -> Iterator[None]:
        filler = self.folder.postgres / "filler"
        try:
            with filler.open("wb", buffering=0) as file, suppress(OSError):
                # A little less than is free, since the server may be writing too.
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(filler).free - 2**25)
                file.seek(0, os.SEEK_END)
                while True:
                    file.write(bytes(2**16))
            yield
        finally:
            filler.unlink()


class Pair:
    def __init__(
        self, stack: ExitStack, network: Network, scratch: Path, *, synchronous: bool
    ) -> None:
        self._is_synchronous = synchronous
        self.primary, self.standby = (Node(stack, network, scratch, host) for host in HOSTS)
        stack.enter_context(self.primary.server)
        self.primary.await_start()
        self.rebuild_standby()
        stack.callback(self.standby.server.stop)

    def promote(self) -> None:
        """Until it has a standby of its own, the new primary commits alone."""
        self.primary, self.standby = self.standby, self.primary
        self._wait_for_standbys("")
        self.primary.ask("SELECT pg_promote()")

    def rebuild_standby(self) -> None:
        self.standby.copy_the_other()
        self.standby.server.start()
        self.standby.await_start()
        self._wait_for_standbys("standby" if self._is_synchronous else "")
        self.await_streaming()

    def await_streaming(self) -> None:
        """Until the standby has all that the primary has now. Only then may it take over."""
        (now,) = self.primary.ask("SELECT pg_current_wal_flush_lsn()::text")
        wanted = "sync" if self._is_synchronous else "async"
        states = f"SELECT sync_state FROM pg_stat_replication WHERE flush_lsn >= '{now}'"
        wait_for("the standby", lambda: wanted in self.primary.ask(states), 0.1)

    def _wait_for_standbys(self, names: str) -> None:
        self.primary.ask(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
        self.primary.ask("SELECT pg_reload_conf()")

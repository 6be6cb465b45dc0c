"""What is put to the test, and the faults that each can suffer."""

import os
import secrets
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import redis

from bench.deployment import FROM_THE_PROXY, deployed
from bench.faults import processes
from bench.faults.checks import Database
from bench.faults.embedder import embedding
from bench.faults.outage import Outages
from bench.faults.schedule import Fault, Kind
from bench.faults.waiting import PATIENCE_SECONDS, Stuck, wait_for
from bench.faults.writers import Doors
from fleetlore.embedded.child import Child, python_module
from fleetlore.embedded.folder import DATABASE_NAME, DATABASE_PORT, DATABASE_USER, DataFolder
from fleetlore.embedded.postgres import Postgres
from fleetlore.embedded.sockets import accepts_connections
from fleetlore.processes import WATCHED

# Short, so that a stuck process is replaced within the run.
_BUDGETS = {
    "FLEETLORE_REQUEST_SECONDS": "30",
    "FLEETLORE_JOB_SECONDS": "120",
    "FLEETLORE_STUCK_SECONDS": "20",
}
_DROP_CONNECTIONS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'fleetlore_app'
"""


class Site(ABC):
    kinds: Mapping[str, Kind]
    headers: Mapping[str, str] = {}
    database_name = DATABASE_NAME
    worker_count = 1
    doors_with_the_registry = 2

    services: DataFolder
    environment: dict[str, str]
    children: dict[str, Child]
    origins: list[str]

    def __init__(self, stack: ExitStack, address: str = "127.0.0.1") -> None:
        self._stack = stack
        self.outages, self.restarts = Outages(), 0
        self.embedder = stack.enter_context(embedding(address))
        self.variables = self.embedder.variables | _BUDGETS | {"ENTAILMENT_MODEL": "off"}

    @abstractmethod
    def inflict(self, fault: Fault, doors: Doors) -> None:
        """Returns once the fault is over, and what it killed has been started again."""

    def client(self, origin: str, key: str) -> httpx.Client:
        client = httpx.Client(
            base_url=f"{origin}/api/v1",
            headers={**self.headers, "X-API-Key": key},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
            verify=False,  # Nothing here uses TLS, and loading certificates is slow.
        )
        return self._stack.enter_context(client)

    def database(self) -> Database:
        where = f"host={self.services.sockets} port={DATABASE_PORT} user={DATABASE_USER}"
        return psycopg.connect(where, dbname=self.database_name, autocommit=True)

    @property
    def broker_socket(self) -> Path:
        return self.services.broker_socket

    def broker(self) -> redis.Redis:
        path = str(self.broker_socket)
        return redis.Redis(unix_socket_path=path, socket_timeout=PATIENCE_SECONDS)

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = python_module("fleetlore", *arguments)
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def last_words(self) -> str:
        """The end of each log, which goes with the site. Lines about requests would fill it."""
        parts = []
        for name, child in self.children.items():
            lines = child.log.read_text(errors="replace").splitlines() if child.log else []
            troubles = [line[:300] for line in lines if '"level": "info"' not in line]
            parts += [f"{name}:", *troubles[-10:]]
        return "\n".join(parts)

    def await_recovery(self) -> None:
        """Of every process, or a later restart would hide one that had stopped working."""
        probes = [f"{origin}/readyz" for origin in self.origins]
        wait_for("the web processes", lambda: self._are_alive() and all(map(_answers, probes)))
        with self.broker() as broker:
            self._await_clock(broker)
            self._await_workers(broker)

    def _are_alive(self) -> bool:
        for child in self.children.values():
            self._supervise(child)
        return True

    def _supervise(self, child: Child) -> None:
        """Celery exits if its child dies before it has first reached the broker. No other may."""
        if child.exit_status is None:
            return
        if "Could not start worker processes" not in (cause := str(child.failure())):
            raise Stuck(cause)
        self.restarts += 1
        child.stop()
        child.start()

    def _await_clock(self, broker: redis.Redis) -> None:
        with broker.monitor() as commands:

            def has_ticked() -> bool:
                while commands.connection.can_read():
                    if "celery_beat_task" in commands.next_command()["command"]:
                        return True
                return False

            wait_for("a sweep from the clock", lambda: self._are_alive() and has_ticked())

    def _await_workers(self, broker: redis.Redis) -> None:
        heard: set[str] = set()

        def all_listen() -> bool:
            asking = [client for client in broker.client_list() if client["cmd"] == "brpop"]
            heard.update(client["id"] for client in asking if int(client["idle"]) <= 1)
            return sum(client["id"] in heard for client in asking) >= self.worker_count

        wait_for("every worker to listen", lambda: self._are_alive() and all_listen())


class Separate(Site):
    """Two web processes, two workers and the clock, on PostgreSQL and Valkey."""

    kinds: Mapping[str, Kind] = {
        "kill web {}": Kind(10, "web {}"),
        "pause web {}": Kind(60, "web {}"),
        "freeze the child of web {}": Kind(10, "web {}"),
        "kill worker {}": Kind(10, "worker {}"),
        "kill the child of worker {}": Kind(70, "worker {}"),
        "pause worker {}": Kind(80, "worker {}"),
        "freeze worker {}": Kind(10, "worker {}"),
        "freeze the child of worker {}": Kind(10, "worker {}"),
        "kill beat": Kind(10, "beat"),
        "kill PostgreSQL": Kind(12, "database, web {}, link of web {}"),
        "drop the database's connections": Kind(70, "database"),
        "kill the broker": Kind(30, "broker"),
        "empty the broker": Kind(76, "broker"),
        "stall the broker": Kind(40, "broker"),
        "stall the embedder": Kind(40, "embedder"),
    }
    headers = FROM_THE_PROXY
    database_name = "fleetlore"
    worker_count = 2

    def inflict(self, fault: Fault, doors: Doors) -> None:
        match str(fault):
            case "stall the embedder":
                self.embedder.stall(fault.lasts + 2)
            case "stall the broker":
                with self.broker() as broker:
                    broker.client_pause(round(1000 * fault.lasts))
                time.sleep(fault.lasts)
            case "empty the broker":
                with self.broker() as broker:
                    broker.flushall()
            case "drop the database's connections":
                with self.database() as database:
                    database.execute(_DROP_CONNECTIONS)
            case "kill PostgreSQL":
                self._kill_database(fault.lasts, doors[fault.number - 1])
            case _:
                self._strike_a_process(fault)

    def _strike_a_process(self, fault: Fault) -> None:
        verb, _, whom = str(fault).partition(" ")
        name = whom.removeprefix("the child of ")
        child = self.children[name]
        self._supervise(child)
        match verb, name == whom:
            case "pause", _:
                family = processes.freeze_family(child)
                time.sleep(fault.lasts)
                processes.thaw(family)
            case "kill", True:
                processes.kill_family(child)
                time.sleep(fault.lasts)
                child.start()
            case "kill", False:
                processes.kill(self._await_children(child))
            case "freeze", True:
                processes.await_end(processes.freeze_family(child)[:1])
                # As a deployment's supervisor does for a command that has exited, and its children.
                child.stop()
                child.start()
            case _:
                stuck = self._await_children(child)
                wait_for(f"the watchdog of {whom}", lambda: all(map(processes.has_begun, stuck)))
                processes.freeze(stuck)
                processes.await_end(stuck)
        if name.startswith("web"):
            wait_for(name, lambda: _answers(f"{self.origins[fault.number - 1]}/livez"))
        elif name.startswith("worker"):
            self._await_children(child)
        elif name == "the broker":
            child.wait_until(lambda: accepts_connections(self.broker_socket))

    def _await_children(self, child: Child) -> list[psutil.Process]:
        found: list[psutil.Process] = []

        def has_any() -> bool:
            self._supervise(child)
            found.extend(processes.children_of(child))
            return bool(found)

        wait_for(f"a child of {child.name}", has_any)
        return found

    def _kill_database(self, seconds: float, client: httpx.Client) -> None:
        processes.kill_family(self.children["PostgreSQL"])
        self.outages.knock(client)
        time.sleep(seconds)
        self._start_database()
        self.outages.await_service(client)

    def _start_database(self) -> None:
        self.children["PostgreSQL"].start()
        self.children["PostgreSQL"].wait_until(Postgres(self.services).is_ready)


class Deployed(Separate):
    """All on this host, with one data folder."""

    def __init__(self, stack: ExitStack) -> None:
        super().__init__(stack)
        deployment = stack.enter_context(deployed(**self.variables))
        self.services, self.environment = deployment.services, deployment.environment
        if (migrated := self.run("migrate")).returncode:
            raise RuntimeError(migrated.stderr)
        self.children = {"PostgreSQL": deployment.postgres, "the broker": deployment.valkey}
        self.children["beat"] = deployment.start("beat")
        self.origins = []
        for number in (1, 2):
            self.children[f"web {number}"], port = deployment.start_web()
            self.children[f"worker {number}"] = deployment.start("worker", "--concurrency=1")
            self.origins.append(f"http://127.0.0.1:{port}")


class Embedded(Site):
    """`fleetlore serve`, which runs all of these itself."""

    kinds = {
        "kill every process": Kind(2, "server"),
        "kill the supervisor": Kind(2, "server"),
        "freeze the web server and the worker": Kind(1, "server"),
        "stall the embedder": Kind(2, "embedder"),
    }

    def __init__(self, stack: ExitStack) -> None:
        super().__init__(stack)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fleetlore-")))
        scratch.chmod(0o711)
        self.services = DataFolder(scratch / "data")
        own = {"ADMIN_API_KEY": secrets.token_hex(), "FLEETLORE_DATA_DIR": str(self.services.path)}
        self.environment = os.environ | self.variables | own
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        self.origins = [f"http://127.0.0.1:{port}"]
        command = python_module("fleetlore", "serve", f"--port={port}")
        options = {"env": self.environment}
        server = Child("The server", command, options, scratch / "server.log", grace_seconds=60)
        self.children = {"server": stack.enter_context(server)}

    def inflict(self, fault: Fault, doors: Doors) -> None:
        server = self.children["server"]
        match fault.kind:
            case "stall the embedder":
                self.embedder.stall(fault.lasts + 2)
                return
            case "kill every process":
                processes.kill_family(server)
                server.start()
            case "kill the supervisor":
                processes.kill([psutil.Process(server.pid)])
                server.stop()
                # At once, while what it has left behind may still be shutting down.
                server.start()
            case _:
                family = psutil.Process(server.pid).children(recursive=True)
                processes.freeze(stuck := [each for each in family if _is_watched(each)])
                processes.await_end(stuck)
        self.await_recovery()


def _is_watched(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return WATCHED in process.cmdline()
    return False


def _answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False

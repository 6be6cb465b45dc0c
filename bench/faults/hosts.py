"""A deployment with each part on a host of its own, and the faults that only it can suffer."""

import os
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx

from bench import deployment
from bench.faults import processes, replication
from bench.faults.network import OUTSIDE, Hosted, Network
from bench.faults.schedule import Fault, Kind
from bench.faults.sites import Separate
from bench.faults.writers import Doors
from fleetlore.embedded.folder import DataFolder
from fleetlore.embedded.postgres import Postgres
from fleetlore.embedded.valkey import Valkey

_SERVICES = {
    "web 1": ["web"],
    "web 2": ["web"],
    "worker 1": ["worker", "--concurrency=1"],
    "worker 2": ["worker", "--concurrency=1"],
    "beat": ["beat"],
}
_BROKER = "the broker"
# Longer than either end of a connection waits for the other.
_LONG_SECONDS = 20


class Hosts(Separate):
    """Each host has a data folder of its own, into which only `keys/` is copied."""

    kinds = {
        **Separate.kinds,
        "cut web {} from the database": Kind(60, "link of web {}"),
        "cut web {} from the database for long": Kind(10, "link of web {}"),
        "cut worker {} from the database": Kind(80, "link of worker {}"),
        "cut worker {} from the database for long": Kind(12, "link of worker {}"),
        "cut web {} from the broker": Kind(100, "broker's link to web {}"),
        "cut worker {} from the broker": Kind(80, "broker's link to worker {}"),
        "cut beat from the broker": Kind(40, "broker's link to beat"),
        "cut everyone from the broker for long": Kind(12, "broker's link"),
        "cut the standby from the primary": Kind(14, "database"),
        "kill the standby": Kind(10, "database"),
        "fill the primary's volume": Kind(14, "database"),
        "fail over from a dead primary": Kind(10, "database, web {}, link of web {}"),
        "fail over from a silent primary": Kind(10, "database, web {}, link of web {}"),
        "cut everyone from the database": Kind(10, "database"),
    }
    # An erasure is entered in the data folder of the host that takes it.
    doors_with_the_registry = 1

    def __init__(self, stack: ExitStack, *, synchronous: bool = True) -> None:
        self.network = network = Network(stack, [*_SERVICES, _BROKER, *replication.HOSTS])
        self._scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fleetlore-")))
        self._scratch.chmod(0o711)
        # These two install their programs, which takes the machine's own network.
        valkey = Valkey(self._folder(_BROKER))
        Postgres(self._folder(replication.HOSTS[0]))
        stack.enter_context(network.on(OUTSIDE))
        super().__init__(stack, network.address(OUTSIDE))

        self.children = {}
        self.pair = replication.Pair(stack, network, self._scratch, synchronous=synchronous)
        self._follow_the_primary()
        deployment.create_database(self.services)
        self._start_broker(valkey)
        both = ",".join(map(network.address, replication.HOSTS))
        self.environment = deployment.environment(
            f"postgres://fleetlore_app@{both}/fleetlore", f"redis://{network.address(_BROKER)}/0"
        )
        self.environment |= self.variables | {"FLEETLORE_DATA_DIR": str(self._folder("web 1").path)}
        if (migrated := self.run("migrate")).returncode:
            raise RuntimeError(migrated.stderr)
        self.origins = [f"http://{network.address(web)}:8000" for web in ("web 1", "web 2")]
        for host, service in _SERVICES.items():
            if host != "web 1":
                shutil.copytree(
                    self._folder("web 1").path / "keys", self._folder(host).path / "keys"
                )
            self._start(host, deployment.command_of(*service), self.environment)

    @property
    def broker_socket(self) -> Path:
        return self._folder(_BROKER).path / "valkey.sock"

    def inflict(self, fault: Fault, doors: Doors) -> None:
        pair = self.pair
        match fault.kind:
            case "cut the standby from the primary":
                with self.network.cut([pair.standby.host], [pair.primary.host]):
                    time.sleep(fault.lasts)
            case "kill the standby":
                processes.kill_family(pair.standby.server)
                time.sleep(fault.lasts)
                pair.standby.await_start()
            case "fill the primary's volume":
                with pair.primary.full():
                    time.sleep(fault.lasts + 2)
                pair.primary.await_start()
            case "fail over from a dead primary" | "fail over from a silent primary":
                self._fail_over(fault, doors[fault.number - 1])
            case kind if kind.startswith("cut"):
                self._cut(fault)
            case _:
                super().inflict(fault, doors)
        if "database" in fault.targets:
            pair.await_streaming()

    def promote(self) -> None:
        self.pair.promote()
        self._follow_the_primary()

    def _cut(self, fault: Fault) -> None:
        hosts = str(fault).removeprefix("cut ").removesuffix(" for long")
        one, other = hosts.split(" from ")
        these = list(_SERVICES) if one == "everyone" else [one]
        with self.network.cut(these, [other] if other == _BROKER else replication.HOSTS):
            time.sleep(_LONG_SECONDS if fault.kind.endswith("for long") else fault.lasts)

    def _fail_over(self, fault: Fault, client: httpx.Client) -> None:
        old = self.pair.primary
        with ExitStack() as silence:
            if "silent" in fault.kind:
                everyone = [*_SERVICES, self.pair.standby.host]
                silence.enter_context(self.network.cut([old.host], everyone))
            else:
                processes.kill_family(old.server)
            time.sleep(fault.lasts)
            self.promote()
            self.outages.await_new_primary(fault.kind, client)
            # It must be gone before it can be reached again, or there would be two primaries.
            if "silent" in fault.kind:
                processes.kill_family(old.server)
        self.pair.rebuild_standby()

    def _follow_the_primary(self) -> None:
        self.services = self.pair.primary.folder
        self.children["PostgreSQL"] = self.pair.primary.server
        self.children["the standby"] = self.pair.standby.server

    def _start_broker(self, valkey: Valkey) -> None:
        command: list[str | Path] = [valkey.programs / "valkey-server", "--save", ""]
        command += ["--bind", self.network.address(_BROKER), "--protected-mode", "no"]
        command += ["--unixsocket", self.broker_socket, "--loglevel", "warning"]
        self._start(_BROKER, command, dict(os.environ))

    def _start(self, host: str, command: list[str | Path], environment: dict[str, str]) -> None:
        folder = self._folder(host)
        log = folder.subfolder("logs") / "log"
        options = {
            "env": environment | {"FLEETLORE_DATA_DIR": str(folder.path)},
            "cwd": folder.path,
        }
        child = Hosted(host, command, options, log, network=self.network, host=host)
        self.children[host] = self._stack.enter_context(child)

    def _folder(self, host: str) -> DataFolder:
        return DataFolder(self._scratch / host.replace(" ", "-"))

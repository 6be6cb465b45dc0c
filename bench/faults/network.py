"""Hosts as network namespaces, joined by a bridge that lies in one more.

The run itself moves into the bridge's namespace, so nothing is changed in the machine's own, and
nothing can reach beyond the bridge.
"""

import ctypes
import os
import shutil
import subprocess
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import click

from fleetlore.embedded.child import Child

SUBNET = "10.213.0.0/24"
OUTSIDE = "outside"
"""The host of the bridge, the clients and the embedder."""

_CLONE_NEWNET = 0x40000000
_NOBODY = "02:00:00:00:ff:ff"


class NoNamespaces(click.ClickException):
    exit_code = 77

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"This run may not make network namespaces and mounts here: {cause.strip()}\n"
            "It takes Linux, root and iproute2."
        )


def as_root(*command: str) -> None:
    if not shutil.which(command[0]):
        raise NoNamespaces(f"There is no `{command[0]}`.")
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise NoNamespaces(f"`{' '.join(command)}` says: {done.stderr}")


class Network:
    def __init__(self, stack: ExitStack, hosts: Sequence[str]) -> None:
        self._numbers = {host: number for number, host in enumerate([OUTSIDE, *hosts], 1)}
        self._cuts: Counter[tuple[str, str]] = Counter()
        self._cutting = threading.Lock()
        for host in self._numbers:
            as_root("ip", "netns", "add", self._namespace(host))
            stack.callback(as_root, "ip", "netns", "delete", self._namespace(host))
            self._ip(host, "link set lo up")
        self._ip(OUTSIDE, f"link add name eth0 address {self._hardware(OUTSIDE)} type bridge")
        for host in hosts:
            port = f"port{self._numbers[host]}"
            peer = f"name eth0 address {self._hardware(host)} netns {self._namespace(host)}"
            self._ip(OUTSIDE, f"link add name {port} type veth peer {peer}")
            self._ip(OUTSIDE, f"link set {port} master eth0 up")
        for host in self._numbers:
            self._ip(host, f"address add {self.address(host)}/24 dev eth0")
            self._ip(host, "link set eth0 up")

    def address(self, host: str) -> str:
        return SUBNET.replace("0/24", str(self._numbers[host]))

    @contextmanager
    def on(self, host: str) -> Iterator[None]:
        """Moves this thread there, with the threads and processes that it starts meanwhile."""
        with Path("/proc/thread-self/ns/net").open() as here:
            with Path("/run/netns", self._namespace(host)).open() as there:
                _enter(there.fileno())
            try:
                yield
            finally:
                _enter(here.fileno())

    @contextmanager
    def cut(self, these: Iterable[str], those: Iterable[str]) -> Iterator[None]:
        """Their packets go to a hardware address that nobody has, so neither side is told."""
        pairs = [pair for one, other in product(these, those) for pair in _both_ways(one, other)]
        self._count_cuts(pairs, 1)
        try:
            yield
        finally:
            self._count_cuts(pairs, -1)

    def _count_cuts(self, pairs: list[tuple[str, str]], step: int) -> None:
        with self._cutting:
            for sender, receiver in pairs:
                self._cuts[sender, receiver] += step
                hardware = _NOBODY if self._cuts[sender, receiver] else self._hardware(receiver)
                entry = f"{self.address(receiver)} lladdr {hardware} dev eth0 nud permanent"
                self._ip(sender, f"neighbour replace {entry}")

    def _ip(self, host: str, command: str) -> None:
        as_root("ip", "-netns", self._namespace(host), *command.split())

    def _namespace(self, host: str) -> str:
        return f"fleetlore-{os.getpid()}-{host.replace(' ', '-')}"

    def _hardware(self, host: str) -> str:
        return f"02:00:00:00:00:{self._numbers[host]:02x}"


@dataclass
class Hosted(Child):
    """A program that starts on its host, each time."""

    network: Network = field(kw_only=True)
    host: str = field(kw_only=True)

    def start(self) -> None:
        with self.network.on(self.host):
            super().start()


def _both_ways(one: str, other: str) -> list[tuple[str, str]]:
    return [(one, other), (other, one)]


def _enter(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, _CLONE_NEWNET):
        raise NoNamespaces(os.strerror(ctypes.get_errno()))

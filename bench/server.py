"""A real server on a folder of its own, and a client light enough not to blur its timings."""

import http.client
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from django.conf import settings
from django.db import connection

from bench.conversations import Collection
from fleetlore.embedded.folder import DataFolder


class Client:
    def __init__(self, port: int, key: str, operator: "Client | None" = None) -> None:
        self.port, self.key = port, key
        self._operator = operator or self
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def send(self, method: str, path: str, body: Any = None) -> Any:
        headers = {
            "X-API-Key": self.key,
            "Content-Type": "application/json",
            "X-Bulk-Attempt-Id": uuid.uuid4().hex,
        }
        self._connection.request(method, f"/api/v1{path}", json.dumps(body or {}).encode(), headers)
        response = self._connection.getresponse()
        reply = json.loads(response.read() or b"null")
        if response.status not in (200, 201, 202, 204):
            raise RuntimeError(f"{path} answered {response.status}: {reply}")
        return reply

    def post(self, path: str, body: Any) -> Any:
        return self.send("POST", path, body)

    def load(self, memories: Sequence[dict[str, Any]]) -> None:
        for start in range(0, len(memories), 100):
            reply = self.post("/memories/bulk", {"items": memories[start : start + 100]})
            if reply["errors"]:
                raise RuntimeError(f"A bulk write failed: {reply}")

    def settle(self) -> None:
        """Waits until the tenant's background jobs are done. Only an administrator sees them."""
        # The server hangs up on a connection that lies idle. A closed one reopens by itself.
        self._connection.close()
        self._operator._connection.close()
        path = f"/jobs?tenant_id={self.send('GET', '/whoami')['tenant_id']}"
        while backlog := self._operator.send("GET", path):
            if any(kind["failed"] for kind in backlog):
                raise RuntimeError(f"A job failed: {backlog}")
            time.sleep(0.2)
        self._connection.close()

    def search(self, query: str, **fields: Any) -> list[dict[str, Any]]:
        return list(self.post("/search", {"query": query, "top_k": 10} | fields)["items"])


@dataclass
class Server:
    pid: int
    folder: Path
    port: int
    operator_key: str

    def agent(self, tenant_id: str) -> Client:
        """An agent with standard trust, alone in a tenant with default settings."""
        operator = Client(self.port, self.operator_key)
        if all(row["tenant_id"] != tenant_id for row in operator.send("GET", "/admin/tenants")):
            operator.post("/admin/tenants", {"tenant_id": tenant_id})
        agent = {"tenant_id": tenant_id, "agent_id": "reader", "initial_fleet": "bench"}
        issued = operator.post("/admin/agent-keys/provision", agent)
        return Client(self.port, issued["raw_key"], operator)

    def loaded(self, collection: Collection) -> Client:
        """The agent of the collection's tenant, which is filled unless it has been already."""
        agent = self.agent(collection.name)
        if not agent.send("GET", "/stats")["memory_count"]:
            agent.load(collection.memories)
        return agent

    def settled(self, collection: Collection) -> Client:
        agent = self.loaded(collection)
        agent.settle()
        return agent

    def processor_seconds(self) -> dict[str, float]:
        """So far, by part of the server. Other work on the machine hardly sways it."""
        seconds: dict[str, float] = defaultdict(float)
        for process in psutil.Process(self.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                part = "worker" if "celery" in " ".join(process.cmdline()) else "web"
                part = "PostgreSQL" if process.name() == "postgres" else part
                seconds[part] += sum(process.cpu_times()[:4])
        return seconds

    def megabytes(self) -> dict[str, float]:
        """Memory of every process but PostgreSQL's. RSS counts shared pages once per process."""
        supervisor = psutil.Process(self.pid)
        family = [supervisor, *supervisor.children(recursive=True)]
        used = []
        for member in family:
            with suppress(psutil.NoSuchProcess):
                if member.name() != "postgres":
                    used.append(member.memory_full_info())
        return {"rss": sum(u.rss for u in used) / 1e6, "pss": sum(u.pss for u in used) / 1e6}


@contextmanager
def serving(
    folder: Path | None = None, checkout: Path | None = None, workers: int = 1, /, **variables: str
) -> Iterator[Server]:
    """With a `checkout`, the version that is in there serves."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    key = secrets.token_hex()
    environment = os.environ | variables | {"ADMIN_API_KEY": key}
    if checkout is not None:
        environment["PYTHONPATH"] = os.pathsep.join(map(str, [checkout, checkout / "sdk" / "src"]))
    with tempfile.TemporaryDirectory(prefix="fleetlore-bench-") as scratch:
        folder = folder or Path(scratch)
        command = [
            sys.executable,
            "-m",
            "fleetlore",
            "serve",
            f"--port={port}",
            f"--workers={workers}",
        ]
        with subprocess.Popen(
            [*command, f"--data-dir={folder}"],
            env=environment,
            cwd=checkout,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                if not any("ready at" in line for line in process.stdout or []):
                    raise RuntimeError("The server did not start.")
                yield Server(process.pid, folder, port, key)
            finally:
                process.terminate()


@contextmanager
def with_database(keep: Path | None, **variables: str) -> Iterator[Server]:
    """This process can query the server's database meanwhile."""
    with serving(keep, **variables) as server:
        settings.DATABASES["default"]["HOST"] = str(DataFolder(server.folder).sockets)
        yield server
        connection.close_pool()  # type: ignore[attr-defined]

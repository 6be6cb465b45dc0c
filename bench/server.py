"""A real server on a folder of its own, and a client light enough not to blur its timings."""

import http.client
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class Client:
    def __init__(self, port: int, key: str) -> None:
        self.port, self.key = port, key
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def send(self, method: str, path: str, body: Any = None) -> Any:
        headers = {
            "X-API-Key": self.key,
            "Content-Type": "application/json",
            "X-Bulk-Attempt-Id": uuid.uuid4().hex,
        }
        self._connection.request(method, f"/api/v1{path}", json.dumps(body or {}).encode(), headers)
        response = self._connection.getresponse()
        reply = json.load(response)
        if response.status not in (200, 201):
            raise RuntimeError(f"{path} answered {response.status}: {reply}")
        return reply

    def post(self, path: str, body: Any) -> Any:
        return self.send("POST", path, body)

    def load(self, memories: Sequence[dict[str, Any]]) -> None:
        for start in range(0, len(memories), 100):
            reply = self.post("/memories/bulk", {"items": memories[start : start + 100]})
            if reply["errors"]:
                raise RuntimeError(f"A bulk write failed: {reply}")

    def search(self, query: str, **fields: Any) -> list[dict[str, Any]]:
        return list(self.post("/search", {"query": query, "top_k": 10} | fields)["items"])


@dataclass
class Server:
    pid: int
    folder: Path
    operator: Client

    def new_agent(self, tenant_id: str) -> Client:
        """An agent with standard trust, alone in a new tenant with default settings."""
        port = self.operator.port
        operator = Client(port, self.operator.key)
        tenant = Client(port, operator.post("/admin/tenants", {"tenant_id": tenant_id})["raw_key"])
        agent = {"agent_id": "reader", "initial_fleet": "bench"}
        return Client(port, tenant.post("/admin/agent-keys/provision", agent)["raw_key"])


@contextmanager
def serving() -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    key = secrets.token_hex()
    environment = os.environ | {"ADMIN_API_KEY": key, "DATABASE_URL": "", "CELERY_BROKER_URL": ""}
    with tempfile.TemporaryDirectory(prefix="fleetlore-bench-") as folder:
        command = [sys.executable, "-m", "fleetlore", "serve", f"--port={port}"]
        with subprocess.Popen(
            [*command, f"--data-dir={folder}"], env=environment, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                if not any("ready at" in line for line in process.stdout or []):
                    raise RuntimeError("The server did not start.")
                yield Server(process.pid, Path(folder), Client(port, key))
            finally:
                process.terminate()

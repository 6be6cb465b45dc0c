"""What clients get, at each door, while the database is away and when it is back."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

import httpx

from bench.faults.waiting import wait_for
from bench.timing import Timings

_PROMPT_MILLISECONDS = 1000
_RESUMED_SECONDS = 5
_RECALL = {"name": "caura_recall", "arguments": {"query": "anything"}}
_DOORS: dict[str, dict[str, Any]] = {
    "/api/v1/search": {"method": "POST", "json": {"query": "anything"}},
    "/console/": {"method": "GET", "headers": {"Cookie": f"sessionid={'a' * 32}"}},
    "/mcp": {
        "method": "POST",
        "headers": {"Accept": "application/json, text/event-stream"},
        "json": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": _RECALL},
    },
    "/readyz": {"method": "GET"},
}
# So that there are more at once than a web process has threads.
_AT_EACH_DOOR = 6


class Outages:
    def __init__(self) -> None:
        self._timings = Timings()
        self._wrong: Counter[str] = Counter()
        self._resumed_after: list[float] = []
        self._found_after: defaultdict[str, list[float]] = defaultdict(list)

    def knock(self, client: httpx.Client) -> None:
        def knock_at(path: str) -> None:
            with self._timings.measure():
                reply = client.request(url=client.base_url.join(path), **_DOORS[path])
            # MCP puts a tool's errors in a 200.
            is_refusal = "UNAVAILABLE" in reply.text if path == "/mcp" else reply.status_code == 503
            if not is_refusal:
                self._wrong[f"{path} answered {reply.status_code}"] += 1

        paths = [*_DOORS] * _AT_EACH_DOOR
        with ThreadPoolExecutor(len(paths)) as threads:
            list(threads.map(knock_at, paths))

    def await_service(self, client: httpx.Client) -> None:
        self._resumed_after.append(_await_service(client))

    def await_new_primary(self, kind: str, client: httpx.Client) -> None:
        self._found_after[kind].append(_await_service(client))

    def broken_promises(self) -> Iterator[str]:
        for answer, count in self._wrong.items():
            yield f"With the database away, {answer}, {count} times."
        # The median, since a busy machine can hold up any one request.
        if self._resumed_after and self._timings.percentile(50) > _PROMPT_MILLISECONDS:
            yield f"With the database away, replies were slow: {self._timings}."
        if (longest := max(self._resumed_after, default=0)) > _RESUMED_SECONDS:
            yield f"Service resumed only {longest:.1f} s after the database."

    def figures(self) -> Iterator[str]:
        if self._resumed_after:
            times = self._timings.milliseconds
            yield (
                f"With the database away, {len(times)} requests took {self._timings}, and at most "
                f"{max(times):.0f} ms. Service resumed within {max(self._resumed_after):.1f} s."
            )
        for kind, seconds in self._found_after.items():
            yield (
                f"{kind}: service resumed {median(seconds):.1f} s after the promotion at the "
                f"median, and {max(seconds):.1f} s at most."
            )


def _await_service(client: httpx.Client) -> float:
    def is_served() -> bool:
        try:
            return client.get("/whoami").is_success
        except httpx.TransportError:
            return False

    return wait_for("service to resume", is_served, 0.05)

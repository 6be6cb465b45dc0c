"""MCP on standard input and output, relayed to a server.

The server keeps no session and answers each request with one JSON reply. So every message is one
POST, its instructions arrive as they are, and it may come and go.
"""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import httpx
from fleetlore_client import __version__

Message = dict[str, Any]

_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603
# From the protocol's version 2026-07-28 on, there is no `initialize`: each request says this.
_STATED_VERSION = "io.modelcontextprotocol/protocolVersion"
_HANDSHAKES = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")


def bridge(url: str, headers: dict[bytes, bytes]) -> None:
    with httpx.Client(headers=headers, timeout=120) as http, ThreadPoolExecutor(8) as threads:
        relay = _Relay(http, url)
        for line in filter(bytes.strip, sys.stdin.buffer):
            threads.submit(relay.answer, line)


class _Relay:
    def __init__(self, http: httpx.Client, url: str) -> None:
        self._http, self._url = http, url
        self._agreed_version: str | None = None
        self._output = threading.Lock()

    def answer(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except ValueError:
            return self._write(None, _error(_PARSE_ERROR, "The line is not JSON."))
        match message:
            case {"id": id, "method": str(method), "params": dict(params)}:
                self._write(id, self._reply(line, method, params))
            case {"id": id, "method": str(method)}:
                self._write(id, self._reply(line, method, {}))
            case dict():
                # A notification means nothing to a server that keeps no session.
                pass
            case _:
                self._write(None, _error(_INVALID_REQUEST, "A message must be a JSON object."))
        return None

    def _reply(self, line: bytes, method: str, params: Message) -> Message:
        try:
            response = self._http.post(
                self._url, content=line, headers=self._headers(method, params)
            )
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError):
            return _stand_in(method, params, f"Fleetlore cannot be reached at {self._url}.")
        cause = f"Fleetlore answered {response.status_code} at {self._url}."
        with suppress(ValueError):
            reply: Message = response.json()
            match response.json():
                case {"jsonrpc": _}:
                    if method == "initialize":
                        self._agreed_version = reply.get("result", {}).get("protocolVersion")
                    return reply
                case {"error": {"message": str(why)}} | {"error_description": str(why)}:
                    cause += f" {why}"
        return _stand_in(method, params, cause)

    def _headers(self, method: str, params: Message) -> dict[str, str]:
        meta = params.get("_meta")
        stated = meta.get(_STATED_VERSION) if isinstance(meta, dict) else None
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": stated or self._agreed_version,
            "Mcp-Method": method,
            "Mcp-Name": params.get("name"),
        }
        return {name: value for name, value in headers.items() if isinstance(value, str)}

    def _write(self, id: object, reply: Message) -> None:
        with self._output:
            print(json.dumps({"jsonrpc": "2.0", **reply, "id": id}), flush=True)


def _stand_in(method: str, params: Message, cause: str) -> Message:
    """Keeps the client going until the server answers again."""
    if method == "initialize":
        asked = params.get("protocolVersion")
        result: Message = {
            "protocolVersion": asked if asked in _HANDSHAKES else _HANDSHAKES[-1],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "fleetlore", "version": __version__},
        }
    elif method == "tools/call":
        hint = "Go on without memory, and tell the user."
        text = json.dumps({"error": {"code": "UNAVAILABLE", "message": cause, "hint": hint}})
        content = [{"type": "text", "text": text}]
        result = {"content": content, "isError": True, "resultType": "complete"}
    elif method == "ping":
        result = {}
    else:
        return _error(_INTERNAL_ERROR, cause)
    return {"result": result}


def _error(code: int, message: str) -> Message:
    return {"error": {"code": code, "message": message}}

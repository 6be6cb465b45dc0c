"""Serves a WSGI application from ASGI, with one hop to a thread and back for each request."""

import asyncio
import io
import itertools
import sys
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from typing import Any
from wsgiref.types import WSGIApplication

from django.http import HttpResponse
from pydantic_core import to_json

from core import budgets
from core.errors import BadRequest, FleetloreError, TooLarge
from fleetlore.threads import Threads

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Turn = Callable[[dict[str, Any]], AbstractAsyncContextManager[None]]


class WsgiBridge:
    """The body is read before a thread is taken, so a slow or oversized upload never holds one."""

    def __init__(
        self, application: WSGIApplication, *, threads: Threads, turn: Turn, max_body: int
    ) -> None:
        self._turn = turn
        self._application = application
        self._threads = threads
        self._max_body = max_body

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > self._max_body:
                await self._refuse(receive, send, more)
                return

        loop = asyncio.get_running_loop()

        def send_now(message: Message) -> None:
            asyncio.run_coroutine_threadsafe(_awaited(send(message)), loop).result()

        def watch() -> Future[Any]:
            """Done once the client has left. Sending to it would not fail."""
            return asyncio.run_coroutine_threadsafe(_awaited(receive()), loop)

        environ = environ_of(scope, bytes(body))
        async with self._turn(environ):
            unsent = await self._threads.run(self._run, environ, send_now, watch)
        for message in unsent:
            await send(message)

    def _run(
        self,
        environ: dict[str, Any],
        send_now: Callable[[Message], None],
        watch: Callable[[], Future[Any]],
    ) -> list[Message]:
        """Returns the messages still to send. A stream is read here, in its tenant's thread."""
        unsent: list[Message] = []

        def start_response(status: str, headers: list[tuple[str, str]], *_: Any) -> Any:
            unsent.append(_start(int(status[:3]), headers))

        try:
            response: Any = self._application(environ, start_response)
        except (LookupError, ValueError):
            # Django parses this header before its own error handling begins.
            return refusal(BadRequest("The Content-Type header is malformed."))
        try:
            if not response.streaming:
                return [*unsent, {"type": "http.response.body", "body": response.content}]
            # A stream lasts as long as its client takes to read it.
            budgets.lift()
            send_now(unsent.pop())
            has_left = watch()
            try:
                for part in itertools.takewhile(lambda _: not has_left.done(), response):
                    send_now({"type": "http.response.body", "body": part, "more_body": True})
            finally:
                has_left.cancel()
            return [{"type": "http.response.body", "body": b""}]
        finally:
            response.close()

    async def _refuse(self, receive: Receive, send: Send, more: bool) -> None:
        # Most clients read no reply until they have sent everything, so drain a fair amount.
        drained = 0
        while more and drained < 16 * self._max_body:
            message = await receive()
            drained += len(message.get("body", b""))
            more = message.get("more_body", False)
        for message in refusal(TooLarge(f"The body is larger than {self._max_body:,} bytes.")):
            await send(message)


def reply(status: int, content_type: str, body: bytes) -> list[Message]:
    start = _start(status, [("Content-Type", content_type)])
    return [start, {"type": "http.response.body", "body": body}]


def messages_of(response: HttpResponse) -> list[Message]:
    start = _start(response.status_code, list(response.items()))
    return [start, {"type": "http.response.body", "body": response.content}]


def refusal(error: FleetloreError) -> list[Message]:
    return reply(error.status, "application/json", to_json(error.envelope()))


async def _awaited(step: Awaitable[object]) -> None:
    await step


def _start(status: int, headers: list[tuple[str, str]]) -> Message:
    encoded = [(name.lower().encode(), value.strip().encode("latin-1")) for name, value in headers]
    return {"type": "http.response.start", "status": status, "headers": encoded}


def environ_of(scope: Message, body: bytes) -> dict[str, Any]:
    host, port = scope["server"]
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": str(port),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0],
        "CONTENT_LENGTH": str(len(body)),
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.input": io.BytesIO(body),
        "wsgi.errors": sys.stderr,
    }
    for raw_name, raw_value in scope["headers"]:
        # With an underscore, a header could pose as one that a proxy has vetted.
        if b"_" in raw_name or raw_name == b"content-length":
            continue
        name = raw_name.decode("latin-1").upper().replace("-", "_")
        name = name if name == "CONTENT_TYPE" else f"HTTP_{name}"
        value = raw_value.decode("latin-1")
        separator = "; " if name == "HTTP_COOKIE" else ","
        environ[name] = environ[name] + separator + value if name in environ else value
    return environ

"""MCP over streamable HTTP. It keeps no session, so any process can serve any request."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpResponse
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from core.errors import BadRequest, FleetloreError, Forbidden
from fleetlore.bridge import Message, Receive, Send, environ_of, messages_of, refusal
from fleetlore.lanes import BulkLanes
from fleetlore.mcp.calling import call_tool
from fleetlore.mcp.challenging import ADMITTED, challenge_if_unknown
from fleetlore.mcp.describing import describe
from fleetlore.mcp.surfaces import SURFACES, Surface
from fleetlore.threads import Threads
from governance.oauth.clients import is_loopback
from tenants.limits import Rate


class McpMount:
    def __init__(self, threads: Threads, lanes: BulkLanes) -> None:
        self._threads = threads
        self._lanes = lanes
        self._managers = {
            path: StreamableHTTPSessionManager(
                self._server(surface),
                json_response=True,
                stateless=True,
                max_request_body_size=settings.MAX_BODY_BYTES,
            )
            for path, surface in SURFACES.items()
        }

    def _server(self, surface: Surface) -> Server[Any]:
        listing = types.ListToolsResult(tools=[describe(tool) for tool in surface.tools])

        async def on_list_tools(*_: Any) -> types.ListToolsResult:
            return listing

        async def on_call_tool(
            context: ServerRequestContext[Any, Any], asked: types.CallToolRequestParams
        ) -> types.CallToolResult:
            assert context.request is not None
            scope = context.request.scope
            environ = environ_of(scope, b"") | {ADMITTED: scope.get(ADMITTED)}
            tool, given = surface.find(asked.name), asked.arguments or {}
            is_bulk = tool is not None and tool.rate(given) == Rate.BULK
            async with self._lanes.lane(environ) if is_bulk else nullcontext():
                return await self._threads.run(call_tool, surface, asked.name, given, environ)

        return Server(
            "fleetlore",
            version=settings.VERSION,
            instructions=surface.instructions,
            on_list_tools=on_list_tools,
            on_call_tool=on_call_tool,
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for manager in self._managers.values():
                await stack.enter_async_context(manager.run())
            yield

    def serves(self, scope: Message) -> bool:
        return scope["path"].removesuffix("/") in self._managers

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if error := _misaddressed(scope):
            refused = refusal(error)
        else:
            found = await self._threads.run(challenge_if_unknown, environ_of(scope, b""))
            if not isinstance(found, HttpResponse):
                manager = self._managers[scope["path"].removesuffix("/")]
                await manager.handle_request({**scope, ADMITTED: found}, receive, send)
                return
            refused = messages_of(found)
        for message in refused:
            await send(message)


def _misaddressed(scope: Message) -> FleetloreError | None:
    """The SDK's own check cannot take Django's patterns of hosts."""
    request = WSGIRequest(environ_of(scope, b"") | {"CONTENT_TYPE": ""})
    origin = request.headers.get("Origin", "")
    try:
        own = request.get_host()
        is_local = is_loopback(f"//{own}")
    except (DisallowedHost, ValueError):
        return BadRequest("The request's Host is not allowed.")
    if settings.SECURE_SSL_REDIRECT and not request.is_secure():
        return BadRequest(f"Use {settings.PUBLIC_URL}: this server takes no plain HTTP.")
    # With any Host allowed, a page could point its own name at this server and pass for ours.
    is_vetted = "*" not in settings.ALLOWED_HOSTS or is_local
    ours = [urlsplit(settings.PUBLIC_URL).netloc, *([own] if is_vetted else [])]
    # Desktop clients send origins of their own schemes, which no web page can have.
    scheme, _, host = origin.partition("://")
    if origin == "null" or (scheme in ("http", "https") and host not in ours):
        return Forbidden("Pages of other sites may not call this server.")
    return None

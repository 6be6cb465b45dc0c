"""For clients that speak only stdio. Each call connects anew, so the server may come and go."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.server import Server
from mcp.server.stdio import stdio_server


async def bridge(url: str, headers: dict[bytes, bytes]) -> None:
    away = f"Fleetlore cannot be reached at {url}."

    @asynccontextmanager
    async def upstream() -> AsyncIterator[Client]:
        try:
            transport = streamable_http_client(url, http_client=http)
            async with Client(transport, validate_tool_results=False) as client:
                yield client
        except (ExceptionGroup, httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise MCPError(types.INTERNAL_ERROR, away) from error

    async def on_list_tools(*_: Any) -> types.ListToolsResult:
        async with upstream() as client:
            return types.ListToolsResult(tools=(await client.list_tools()).tools)

    async def on_call_tool(_: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            async with upstream() as client:
                return await client.call_tool(asked.name, asked.arguments)
        except MCPError:
            hint = "Go on without memory, and tell the user."
            text = json.dumps({"error": {"code": "UNAVAILABLE", "message": away, "hint": hint}})
            return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)

    server = Server(
        "fleetlore",
        version=version("fleetlore"),
        on_list_tools=on_list_tools,
        on_call_tool=on_call_tool,
    )
    async with httpx2.AsyncClient(headers=headers, timeout=120) as http, stdio_server() as streams:
        await server.run(streams[0], streams[1], server.create_initialization_options())

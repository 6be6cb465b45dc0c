"""The official MCP client, with a callback on loopback. It runs on a thread of its own."""

import asyncio
from queue import Queue

import httpx2
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata


class OfficialClient:
    def __init__(self, url, name, callback):
        self.url, self.to_open, self.answers = url, Queue(), Queue()
        self.tokens = self.registration = None
        metadata = OAuthClientMetadata(client_name=name, redirect_uris=[callback])
        self.auth = OAuthClientProvider(url, metadata, self, self._open, self._answer)

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.registration

    async def set_client_info(self, registration):
        self.registration = registration

    async def _open(self, url):
        self.to_open.put(url)

    async def _answer(self):
        return AuthorizationCodeResult(**await asyncio.to_thread(self.answers.get, timeout=120))

    def call(self, tool, **arguments):
        async def connected():
            async with (
                httpx2.AsyncClient(auth=self.auth, timeout=60) as http,
                Client(streamable_http_client(self.url, http_client=http)) as client,
            ):
                return await client.call_tool(tool, arguments)

        return asyncio.run(connected()).structured_content

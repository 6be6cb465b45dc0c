"""With the official client, against two web processes."""

import asyncio
import json
import tomllib
from contextlib import asynccontextmanager

import httpx2
import pytest
from click.testing import CliRunner
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from fleetlore.cli import main
from fleetlore.mcp.surfaces import FULL
from tests.api import Api, contents, ok, refused
from tests.serving.server import FLEETLORE, environment, free_port
from tests.settings import OPERATOR_KEY

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@asynccontextmanager
async def connected(url, headers, mode="auto"):
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


def test_two_tenants_at_once_each_see_their_own(server, tenant):
    made = Api(OPERATOR_KEY, server.url).post("/admin/tenants", json={"tenant_id": "mcp"})
    other = Api(ok(made, 201)["raw_key"], server.url)

    async def work(owner, secret, mode):
        agent = owner.provision("alice")
        async with connected(f"{server.url}/mcp", {"X-API-Key": agent.key}, mode) as client:
            await client.call_tool("caura_write", {"content": secret})
            calls = [
                client.call_tool("caura_recall", {"query": "code"} if n % 2 else {"flete": "red"})
                for n in range(16)
            ]
            for n, result in enumerate(await asyncio.gather(*calls)):
                assert result.is_error != n % 2
                if not result.is_error:
                    assert contents(result.structured_content["results"]) == [secret]
            ok(owner.delete(f"/admin/agent-keys/{agent.key_id}"), 204)
            with pytest.raises(MCPError):
                await client.call_tool("caura_list", {})

    async def both():
        await asyncio.gather(work(tenant, "Code red.", "auto"), work(other, "Code blue.", "legacy"))

    asyncio.run(both())


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/mcp", {"Host": "memory.example"}, 200),
        ("/mcp/", {}, 200),
        ("/mcp/compact/", {"Origin": "vscode-file://vscode-app"}, 200),
        ("/mcp", {"Origin": "https://elsewhere.example"}, 403),
    ],
)
def test_a_bare_request_needs_no_session_and_meets_no_redirect(
    server, agent, path, headers, status
):
    usual = {"Accept": "application/json, text/event-stream", "X-API-Key": agent.key}
    assert httpx2.post(server.url + path, json=LIST, headers=usual | headers).status_code == status


def test_a_missing_or_wrong_key_is_a_401_that_says_where_to_sign_in(server, tenant):
    gone = tenant.provision("gone")
    ok(tenant.delete("/agents/gone"), 204)
    for path in ("/mcp", "/mcp/compact"):
        metadata = f'resource_metadata="{server.url}/.well-known/oauth-protected-resource{path}"'
        for key, code in [
            ("", "MISSING_API_KEY"),
            *((k, "INVALID_API_KEY") for k in ("x", gone.key)),
        ]:
            reply = httpx2.post(server.url + path, json=LIST, headers={"X-API-Key": key})
            refused(reply, 401, code)
            error = 'error="invalid_token",' if key else ""
            assert (
                reply.headers["WWW-Authenticate"] == f'Bearer {error}scope="read write",{metadata}'
            )
    assert len(tenant.audit(action="refuse")) == 2


@pytest.mark.parametrize(
    ("client", "variable"),
    [
        ("claude-code", "${FLEETLORE_API_KEY}"),
        ("cursor", "${env:FLEETLORE_API_KEY}"),
        ("codex", ""),
    ],
)
def test_the_printed_configuration_connects(server, agent, client, variable):
    printed = CliRunner().invoke(main, ["connect", client, "--url", server.url, "--compact"]).stdout
    if client == "codex":
        entry = tomllib.loads(printed)["mcp_servers"]["fleetlore"]
        token = {"FLEETLORE_API_KEY": agent.key}[entry["bearer_token_env_var"]]
        headers = {"Authorization": f"Bearer {token}"}
    else:
        entry = json.loads(printed)["mcpServers"]["fleetlore"]
        headers = {name: v.replace(variable, agent.key) for name, v in entry["headers"].items()}

    async def stats():
        async with connected(entry["url"], headers) as session:
            return await session.call_tool("memory_stats", {})

    assert "total" in asyncio.run(stats()).structured_content


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_stdio_bridge_forwards_and_says_when_the_server_is_away(server, agent, mode):
    instructions = []

    async def through(url, tool, arguments):
        command, *options = FLEETLORE
        variables = environment({"FLEETLORE_URL": url, "FLEETLORE_API_KEY": agent.key})
        bridge = StdioServerParameters(command=command, args=[*options, "mcp"], env=variables)
        async with Client(bridge, mode=mode) as client:
            instructions.append(client.instructions)
            return await client.call_tool(tool, arguments)

    written = asyncio.run(through(server.url, "caura_write", {"content": f"Über stdio, {mode}."}))
    assert agent.read(written.structured_content)["content"] == f"Über stdio, {mode}."
    away = asyncio.run(through(f"http://127.0.0.1:{free_port()}", "caura_list", {}))
    assert (away.is_error, "cannot be reached" in away.content[0].text) == (True, True)
    assert instructions == [FULL.instructions, None]

"""`fleetlore connect` and `fleetlore mcp`."""

import json
from pathlib import Path
from urllib.parse import urlencode

import click

from fleetlore_cli.bridge import bridge
from fleetlore_cli.commands.remote import (
    agent_option,
    headers_for,
    key_option,
    url_option,
    user_option,
)

SKILL = Path(__file__).parents[1] / "shared-memory" / "SKILL.md"
_VARIABLE = "FLEETLORE_API_KEY"
_FILES = {
    "claude-code": (".mcp.json", ".claude"),
    "cursor": (".cursor/mcp.json", ".cursor"),
    "codex": ("~/.codex/config.toml", ".agents"),
}

compact_option = click.option("--compact", is_flag=True, help="The few small tools, not all.")
fleet_option = click.option("--fleet", help="The fleet to read, where a call names none.")


def _endpoint(url: str, compact: bool, fleet: str | None) -> str:
    query = f"?{urlencode({'fleet_id': fleet})}" if fleet else ""
    return f"{url}/mcp{'/compact' * compact}{query}"


@click.command()
@click.argument("client", type=click.Choice(list(_FILES)))
@url_option
@compact_option
@fleet_option
@click.option("--skill", is_flag=True, help="Print the skill that teaches an agent to use memory.")
def connect(client: str, url: str, compact: bool, fleet: str | None, skill: bool) -> None:
    """Print the configuration that connects a coding agent. It holds no key."""
    file, folder = _FILES[client]
    if skill:
        click.echo(f"Save this as {folder}/skills/shared-memory/SKILL.md:\n", err=True)
        click.echo(SKILL.read_text("utf-8"), nl=False)
        return
    click.echo(f"Export an agent's key as {_VARIABLE}, and add this to {file}:\n", err=True)
    endpoint = _endpoint(url, compact, fleet)
    if client == "codex":
        click.echo("[mcp_servers.fleetlore]")
        click.echo(f"url = {json.dumps(endpoint, ensure_ascii=False)}")
        click.echo(f'bearer_token_env_var = "{_VARIABLE}"')
        return
    kind, variable = (
        ({}, f"env:{_VARIABLE}") if client == "cursor" else ({"type": "http"}, _VARIABLE)
    )
    entry = {"url": endpoint, "headers": {"Authorization": f"Bearer ${{{variable}}}"}}
    click.echo(json.dumps({"mcpServers": {"fleetlore": kind | entry}}, indent=2))


@click.command()
@url_option
@key_option()
@agent_option
@user_option
@compact_option
@fleet_option
def mcp(
    url: str, key: str, agent: str | None, user: str | None, compact: bool, fleet: str | None
) -> None:
    """Serve a server's MCP tools on standard input and output."""
    bridge(_endpoint(url, compact, fleet), headers_for(key, agent, user))

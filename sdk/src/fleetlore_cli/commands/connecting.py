"""`fleetlore connect` and `fleetlore mcp`."""

import json
from pathlib import Path
from urllib.parse import urlencode

import click

from fleetlore_cli.bridge import bridge
from fleetlore_cli.commands.hooks import plain_errors
from fleetlore_cli.hooks.events import AGENTS, SHELLS
from fleetlore_cli.hooks.home import load_config
from fleetlore_cli.remote import (
    agent_option,
    headers_for,
    key_option,
    printable,
    url_option,
    user_option,
)
from fleetlore_cli.setup import installing

SKILL = Path(__file__).parents[1] / "shared-memory" / "SKILL.md"
_VARIABLE = "FLEETLORE_API_KEY"
_FILES = {
    "claude-code": (".mcp.json", ".claude"),
    "cursor": (".cursor/mcp.json", ".cursor"),
    "codex": ("~/.codex/config.toml", ".agents"),
}

fleet_option = click.option("--fleet", help="The fleet to read, where a call names none.")


def _endpoint(url: str, compact: bool, fleet: str | None) -> str:
    query = f"?{urlencode({'fleet_id': fleet})}" if fleet else ""
    return f"{url}/mcp{'/compact' * compact}{query}"


@click.command()
@click.argument("client", type=click.Choice([*AGENTS, *SHELLS]))
@url_option
@key_option(required=False)
@click.option("--compact/--full", default=True, help="Offer the eight small tools, or all of them.")
@fleet_option
@click.option("--skill", is_flag=True, help="Print the skill that teaches an agent to use memory.")
@click.option("--install", is_flag=True, help="Add MCP and hooks to your own settings.")
@click.option("--remove", is_flag=True, help="Take out what --install added.")
@click.option("--status", is_flag=True, help="Send unsent captures, and show recent errors.")
@click.option(
    "--wait-ms",
    default=250,
    type=click.IntRange(1, 60_000),
    help="How long after its start a hook stops waiting for the server.",
)
def connect(
    client: str,
    url: str,
    key: str | None,
    compact: bool,
    fleet: str | None,
    wait_ms: int,
    **actions: bool,
) -> None:
    """Connect a coding agent or a shell.

    With no option, this prints an agent's MCP configuration, which holds no key.
    """
    chosen = [name for name, is_given in actions.items() if is_given]
    if chosen[1:]:
        raise click.UsageError(f"Choose one of --{' and --'.join(chosen)}.")
    if chosen in ([], ["skill"]):
        if client in SHELLS:
            raise click.UsageError("A shell takes --install, --remove or --status.")
        _print(client, url, compact, fleet, skill=actions["skill"])
        return

    if actions["install"]:
        key = key or click.prompt("The agent's key", hide_input=True).strip()
        lines = installing.install(client, url, key, fleet=fleet, compact=compact, wait_ms=wait_ms)
    else:
        lines = (installing.remove if actions["remove"] else installing.status)(client)
    with plain_errors():
        for line in lines:
            click.echo(printable(line))


def _print(client: str, url: str, compact: bool, fleet: str | None, *, skill: bool) -> None:
    file, folder = _FILES[client]
    if skill:
        click.echo(f"Save this as {folder}/skills/shared-memory/SKILL.md:\n", err=True)
        click.echo(SKILL.read_text("utf-8"), nl=False)
        return
    click.echo("With --install, this sets itself up, with hooks. To do it by hand:", err=True)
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
@key_option(required=False)
@agent_option
@user_option
@click.option("--compact", is_flag=True, help="The few small tools, not all.")
@fleet_option
@click.option(
    "--for",
    "client",
    type=click.Choice(AGENTS),
    help="Take the server, key, tools and fleet that `connect --install` saved for this client.",
)
def mcp(
    url: str,
    key: str | None,
    agent: str | None,
    user: str | None,
    compact: bool,
    fleet: str | None,
    client: str | None,
) -> None:
    """Serve a server's MCP tools on standard input and output."""
    if client:
        with plain_errors():
            saved = load_config()["connections"].get(client)
        if not saved:
            raise click.ClickException(f"Run `fleetlore connect {client} --install` first.")
        url, key, compact, fleet = saved["url"], saved["key"], saved["compact"], saved["fleet"]
    if not key:
        raise click.UsageError(f"Give --key, or set {_VARIABLE}.")
    bridge(_endpoint(url, compact, fleet), headers_for(key, agent, user))

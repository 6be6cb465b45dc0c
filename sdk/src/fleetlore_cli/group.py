"""The commands that call a server."""

from collections.abc import Mapping
from importlib import import_module
from keyword import iskeyword
from typing import Any

import click

_MODULES = {
    **dict.fromkeys(["tenants", "agents", "keys"], "administering"),
    **dict.fromkeys(["write", "search", "whoami"], "memories"),
    **dict.fromkeys(["connect", "mcp"], "connecting"),
    **dict.fromkeys(["crystallize", "dream", "readjudicate"], "upkeep"),
    **dict.fromkeys(["hook", "folders"], "hooks"),
    "skills": "skills",
    "trace": "tracing",
    "ingest": "ingesting",
    "import": "importing",
}
CLIENT_COMMANDS = {name: f"fleetlore_cli.commands.{module}" for name, module in _MODULES.items()}
_ELSEWHERE = {
    "recall": "Use `search`.",
    "remember": "Use `write`.",
    **dict.fromkeys(
        ["serve", "demo", "export"], "It comes with the server's package, `fleetlore`."
    ),
}


class LazyGroup(click.Group):
    """Loads a command's code only when it is asked for."""

    def __init__(self, *arguments: Any, modules: Mapping[str, str], **options: Any) -> None:
        super().__init__(*arguments, context_settings={"show_default": True}, **options)
        self._modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*super().list_commands(ctx), *self._modules])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if module := self._modules.get(cmd_name):
            name = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name
            command: click.Command = getattr(import_module(module), name)
            return command
        if cmd_name in _ELSEWHERE and cmd_name not in self.commands and not ctx.resilient_parsing:
            ctx.fail(f"No such command {cmd_name!r}. {_ELSEWHERE[cmd_name]}")
        return super().get_command(ctx, cmd_name)


@click.group(cls=LazyGroup, modules=CLIENT_COMMANDS)
@click.version_option(package_name="fleetlore-client")
def client() -> None:
    """Governed shared memory for fleets of AI agents.

    The package `fleetlore` adds the commands that run a server, or move a tenant's data.
    """

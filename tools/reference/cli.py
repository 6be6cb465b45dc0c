import inspect
from collections.abc import Iterator

import click

from fleetlore.cli import main
from tools.reference.markdown import blocks, code, table

_INTRO = """
# Command line

`fleetlore --help` lists the commands. In a clone, `./run` takes them too, as in `./run serve`.

Most commands call a server, and need only [the SDK's package](../install.md#only-the-sdk). They
share these options:
"""
_EXIT_STATUSES = """
| Exit status | Means |
|---|---|
| 0 | Done, also if a search found nothing |
| 1 | Refused, or failed |
| 2 | The command line is wrong |
| 3 | The server is away or busy: try later. After a lost reply, a write may have happened. |
"""


def page() -> str:
    context = click.Context(main, info_name="fleetlore")
    whoami = main.get_command(context, "whoami")
    assert whoami is not None
    shared = _options(whoami)
    sections = []
    for name in main.list_commands(context):
        sections += [f"## {name}", *_described(context, name, shared)]
    return blocks(_INTRO, table(["Option", "Effect"], shared), _EXIT_STATUSES, *sections)


def _described(parent: click.Context, name: str, shared: list[list[str]]) -> Iterator[str]:
    assert isinstance(parent.command, click.Group)
    command = parent.command.get_command(parent, name)
    assert command is not None
    context = click.Context(command, info_name=name, parent=parent)
    about = inspect.cleandoc(command.help or "")
    if isinstance(command, click.Group):
        yield about
        for child in command.list_commands(context):
            yield f"### {name} {child}"
            yield from _described(context, child, shared)
        return
    is_in_the_sdk = command.callback and command.callback.__module__.startswith("fleetlore_cli")
    yield about
    yield "" if is_in_the_sdk else "It needs the server's package."
    yield f"```text\n{context.command_path} {' '.join(command.collect_usage_pieces(context))}\n```"
    if own := [row for row in _options(command) if row not in shared]:
        yield table(["Option", "Effect"], own)


def _options(command: click.Command) -> list[list[str]]:
    return [_row(each) for each in command.params if isinstance(each, click.Option)]


def _row(option: click.Option) -> list[str]:
    said = [option.help or ""]
    if isinstance(option.type, click.Choice):
        said.append(f"One of {', '.join(map(code, option.type.choices))}.")
    default = option.show_default if isinstance(option.show_default, str) else option.default
    if not option.is_flag and isinstance(default, str | int):
        said.append(f"Default: {code(default)}.")
    if variables := [option.envvar] if isinstance(option.envvar, str) else option.envvar:
        said.append(f"Also read from {' or '.join(map(code, variables))}.")
    return [", ".join(map(code, option.opts + option.secondary_opts)), " ".join(said)]

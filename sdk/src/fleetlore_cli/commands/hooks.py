"""`fleetlore hook` and `fleetlore folders`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from fleetlore_cli.hooks.events import AGENTS, SHELLS
from fleetlore_cli.hooks.home import DamagedConfig, load_config, save_config
from fleetlore_cli.hooks.running import run


@click.command()
@click.argument("client", type=click.Choice([*AGENTS, *SHELLS]))
def hook(client: str) -> None:
    """Handle an event on standard input. Clients run this, after `connect --install`."""
    run(client, time.monotonic())


@click.group()
def folders() -> None:
    """Choose where hooks may capture and recall."""


@folders.command()
@click.argument(
    "folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
def approve(folder: Path) -> None:
    """Let hooks send the prompts, replies and commands of FOLDER, and of all folders in it."""
    with plain_errors():
        config = load_config()
        config["folders"] = sorted({*config["folders"], str(folder.resolve())})
        save_config(config)
    click.echo(f"Approved {click.format_filename(folder.resolve())}")


@folders.command()
@click.argument("folder", default=".", type=click.Path(path_type=Path))
def revoke(folder: Path) -> None:
    """Take back the approval of FOLDER and of all in it. What waits from there is never sent."""
    with plain_errors():
        config = load_config()
        kept = [each for each in config["folders"] if not _lies_in(Path(each), folder)]
        config["folders"] = kept
        save_config(config)
    if above := next((each for each in kept if folder.resolve().is_relative_to(each)), None):
        raise click.ClickException(f"It is still approved, as part of {above}. Revoke that.")
    click.echo(f"{click.format_filename(folder.resolve())} is not approved now.")


def _lies_in(path: Path, folder: Path) -> bool:
    return path.is_relative_to(folder.resolve()) or path.is_relative_to(folder.absolute())


@folders.command("list")
def list_() -> None:
    """Show the approved folders."""
    with plain_errors():
        for folder in load_config()["folders"]:
            click.echo(click.format_filename(folder))


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (DamagedConfig, OSError) as error:
        raise click.ClickException(str(error)) from None

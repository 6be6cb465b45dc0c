"""The server's commands. It stays small for as long as it serves, so it imports no Django."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from click.core import ParameterSource

from fleetlore.embedded import folder_checks, supervisor
from fleetlore.embedded.address import Address
from fleetlore.embedded.application import paths_made_absolute
from fleetlore.embedded.folder import DEFAULT_PATH, DataFolder
from fleetlore.embedded.locks import open_lock
from fleetlore.embedded.management import manage
from fleetlore.errors import StartError
from fleetlore.production import require_safe_if_on
from fleetlore_cli.group import CLIENT_COMMANDS, LazyGroup

host_option = click.option("--host", default="127.0.0.1", help="The address to listen on.")
port_option = click.option(
    "--port", default=8000, type=click.IntRange(1, 65535), help="The port to listen on."
)
workers_option = click.option(
    "--workers", default=1, type=click.IntRange(min=1), help="Web server processes."
)
data_dir_option = click.option(
    "--data-dir",
    default=DEFAULT_PATH,
    envvar="FLEETLORE_DATA_DIR",
    show_envvar=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the database and the keys are kept.",
)


_SERVER_COMMANDS = {
    **dict.fromkeys(["web", "worker", "beat"], "fleetlore.commands.production"),
    **dict.fromkeys(["backup", "restore", "compact", "rebuild"], "fleetlore.commands.recovering"),
    "import": "fleetlore.commands.porting",
    "export": "fleetlore.commands.exporting",
}


@click.group(cls=LazyGroup, modules=CLIENT_COMMANDS | _SERVER_COMMANDS)
@click.version_option(package_name="fleetlore")
def main() -> None:
    """Governed shared memory for fleets of AI agents."""


@main.command()
@host_option
@port_option
@data_dir_option
@workers_option
def serve(host: str, port: int, data_dir: Path, workers: int) -> None:
    """Run the database, the broker, a background worker and the web server."""
    with _plain_errors():
        folder = DataFolder(data_dir)
        folder_checks.require_no_other_folder(folder)
        supervisor.serve(folder, Address(host, port), workers=workers)


@main.command()
@host_option
@port_option
def demo(host: str, port: int) -> None:
    """Run a server with a made-up fleet at work. Nothing of it is kept."""
    from fleetlore.demo.running import run_demo

    with _plain_errors():
        run_demo(Address(host, port))


@main.command()
@data_dir_option
@click.option(
    "--processes",
    type=click.IntRange(min=1),
    help="Tenants at once: by default one a core, up to 8.",
)
@click.option("--status", is_flag=True, help="Only name the tenants that are behind.")
def migrate(data_dir: Path, processes: int | None, status: bool) -> None:
    """Bring the database up to this version, and fetch the models."""
    if status:
        _manage(data_dir, "migrate_all", "--status")
        return
    with _plain_errors():
        _choose(data_dir)
        require_safe_if_on(os.environ)
        folder = DataFolder(data_dir)
        folder_checks.require_no_other_folder(folder)
        locks = folder.subfolder("locks")
    # This command may begin the default folder too, which `manage` would not.
    os.environ["FLEETLORE_DATA_DIR"] = str(folder.path)
    with open_lock(locks / "migrating") as lock:
        lock.wait("Waiting for another `fleetlore migrate` ...")
        at_once = [f"--processes={processes}"] if processes else []
        _manage(data_dir, "prepare", "--strict", *at_once)


# Once the command is named, `--help` and `--` are its own.
@main.command(
    "manage", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}
)
@data_dir_option
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage_(data_dir: Path, arguments: tuple[str, ...]) -> None:
    """Run a Django management command, such as `check --deploy`."""
    _manage(data_dir, *arguments)


@main.command()
@data_dir_option
def reembed(data_dir: Path) -> None:
    """Change to the embedder that the settings name, while the server keeps running."""
    _manage(data_dir, "reembed")


@main.command()
@data_dir_option
@click.option(
    "--only", type=click.Choice(["models", "data"]), help="Make only one of the two checks."
)
def doctor(data_dir: Path, only: str | None) -> None:
    """Try each configured model, check the stored data, and say how to fix what fails."""
    _manage(data_dir, "doctor", *([f"--only={only}"] if only else []))


def _manage(data_dir: Path, *arguments: str) -> None:
    _choose(data_dir)
    with _plain_errors():
        manage(["fleetlore", *arguments])


def _choose(data_dir: Path) -> None:
    """The default stays unset, so that it is not taken for a folder that someone has named."""
    if click.get_current_context().get_parameter_source("data_dir") != ParameterSource.DEFAULT:
        os.environ["FLEETLORE_DATA_DIR"] = str(data_dir.absolute())
    os.environ.update(paths_made_absolute())


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (StartError, OSError) as error:
        raise click.ClickException(str(error)) from error

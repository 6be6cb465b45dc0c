"""The processes of a deployment, each of which runs by itself on services that are not ours."""

import os
import sys
import tempfile
from pathlib import Path

import click

from fleetlore import processes, watched
from fleetlore.cli import host_option, port_option, workers_option
from fleetlore.embedded.application import paths_made_absolute
from fleetlore.embedded.child import python_module
from fleetlore.embedded.folder import DataFolder
from fleetlore.errors import StartError
from fleetlore.production import require_safe


@click.command()
@host_option
@port_option
@workers_option
def web(host: str, port: int, workers: int) -> None:
    """Run the web server of a deployment."""
    _enter_production()
    # In this process, so that the folder goes when the server stops.
    with tempfile.TemporaryDirectory(prefix="fleetlore-metrics-") as folder:
        os.environ.update(processes.metrics_environment(Path(folder), workers=workers))
        watched.run([*processes.web(host, port, workers=workers), "--respawn-failed-workers"])


@click.command()
@click.option("--concurrency", default=2, type=click.IntRange(min=1), help="Jobs run at once.")
def worker(concurrency: int) -> None:
    """Run a background worker of a deployment."""
    _enter_production()
    os.environ.setdefault("PYTHONWARNINGS", processes.CELERY_ROOT_WARNING)
    os.execv(
        sys.executable,
        tuple(python_module(processes.WATCHED, *processes.worker(concurrency=concurrency))),
    )


@click.command()
def beat() -> None:
    """Run the timer of a deployment, which tells its workers to look for due jobs."""
    _enter_production()
    os.execv(sys.executable, tuple(python_module(processes.WATCHED, *processes.beat())))


def _enter_production() -> None:
    try:
        require_safe(os.environ)
    except StartError as error:
        raise click.ClickException(str(error)) from None
    os.environ.update(
        paths_made_absolute(), FLEETLORE_PRODUCTION="1", DJANGO_SETTINGS_MODULE="fleetlore.settings"
    )
    folder = DataFolder.from_environment()
    if not folder.secret_key_file.exists():
        raise click.ClickException(
            f"{folder.path} holds no secret key. Run `fleetlore migrate` first, "
            "and give every process the same FLEETLORE_DATA_DIR."
        )
    # Celery and Granian both put their working directory first on sys.path.
    os.chdir(folder.subfolder("run"))

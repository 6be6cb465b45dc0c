"""`fleetlore backup`, `restore`, `compact` and `rebuild`. They go to the database, not the API.

Each imports its service only once Django has been set up on the data folder.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from core.actor import Actor, Credential
from core.errors import FleetloreError
from fleetlore.cli import data_dir_option
from fleetlore.embedded.application import paths_made_absolute
from fleetlore.embedded.folder import DataFolder
from fleetlore.embedded.folder_checks import NAME_THE_FOLDER, require_in_use
from fleetlore.embedded.services import available
from fleetlore.errors import StartError

if TYPE_CHECKING:
    from lifecycle.recovery.archive import Manifest
    from lifecycle.recovery.swap import Restored

_HOST = Actor(Credential.SYSTEM)

tenant_option = click.option("--tenant", "tenant_id", metavar="NAME", help="Only this tenant.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@tenant_option
@data_dir_option
def backup(file: Path, tenant_id: str | None, data_dir: Path) -> None:
    """Write the data as it is at one moment to FILE. The server can keep running."""
    if not file.parent.is_dir():
        raise click.BadParameter(f"There is no folder {file.parent}.", param_hint="FILE")
    with _server_in(data_dir) as folder:
        from lifecycle.recovery.backup import back_up

        manifest = back_up(actor=_HOST, path=file, tenant_id=tenant_id)
    click.echo(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB): {_described(manifest)}.")
    click.echo(
        f"A restore also needs keys/, erasures/ and vault/ from {folder.path}. Keep them apart."
    )


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@tenant_option
@click.option("--replace", is_flag=True, help="Give up what tenants have stored since the backup.")
@click.option("--check", "only_check", is_flag=True, help="Make every check, and restore nothing.")
@click.option(
    "--without-registry",
    is_flag=True,
    help="Go on although the erasure registry is lost. What was erased may come back.",
)
@click.option(
    "--without-secret-key",
    is_flag=True,
    help="Go on although the secret key is lost, and with it provider keys and two-factor secrets.",
)
@data_dir_option
def restore(
    file: Path, tenant_id: str | None, only_check: bool, data_dir: Path, **consents: bool
) -> None:
    """Put tenants back as they are in the backup FILE, less what has been erased since."""

    def require_its_key(folder: DataFolder) -> None:
        if not consents["without_secret_key"] and not folder.secret_key_file.exists():
            raise StartError(
                f"There is no secret key in {folder.path}. {NAME_THE_FOLDER}. On a new host, first "
                "copy keys/ and erasures/ there. If the key is lost, pass --without-secret-key."
            )

    with _server_in(data_dir, require_its_key):
        from lifecycle.recovery import restore as restoring
        from lifecycle.recovery.restore_checks import Consent

        consent = Consent(**consents)
        if only_check:
            found = restoring.check(actor=_HOST, path=file, tenant_id=tenant_id, consent=consent)
            click.echo(f"The backup is sound, and can be restored here: {_described(found)}.")
            return
        restoring.restore(
            actor=_HOST, path=file, tenant_id=tenant_id, consent=consent, report=_report
        )


def _report(done: "Restored") -> None:
    click.echo(
        f"Restored tenant {done.tenant_id}. Memories: {done.memories:,}. "
        f"Erasures applied again: {done.erasures:,}."
    )
    for warning in done.warnings:
        click.echo(f"  {warning}")
    if done.erasures:
        click.echo("  Run `fleetlore compact` to take their bytes out of the data files.")


def _described(manifest: "Manifest") -> str:
    whose = "the server" if manifest.is_whole_server else f"tenant {manifest.tenants[0].tenant_id}"
    return f"{whose} as of {manifest.created_at:%Y-%m-%d %H:%M:%S} UTC"


@click.command()
@tenant_option
@data_dir_option
def compact(tenant_id: str | None, data_dir: Path) -> None:
    """Take erased bytes out of the data files. The server can keep running."""
    with _server_in(data_dir):
        from lifecycle.recovery import compaction

        done = compaction.compact(actor=_HOST, tenant_id=tenant_id)
    before, after = done.bytes_before / 1e6, done.bytes_after / 1e6
    click.echo(f"Compacted the database from {before:,.1f} MB to {after:,.1f} MB.")
    for warning in done.warnings:
        click.echo(warning)
    click.echo("Erased text may remain in the write-ahead log, and does in earlier backups.")


@click.command()
@tenant_option
@click.option("--vectors", is_flag=True, help="Embed every passage anew, not only those with none.")
@data_dir_option
def rebuild(tenant_id: str | None, vectors: bool, data_dir: Path) -> None:
    """Remake every index from the stored records. The server can keep running."""
    with _server_in(data_dir):
        from lifecycle.recovery import rebuild as rebuilding

        done = rebuilding.rebuild(actor=_HOST, tenant_id=tenant_id, all_vectors=vectors)
        for name, mended in done:
            wrong = ", ".join(f"{what}: {count:,}" for what, count in mended.items())
            outcome = f"Mended {wrong}." if wrong else "Nothing had drifted."
            click.echo(f"Rebuilt tenant {name}. {outcome}")


@contextmanager
def _server_in(
    data_dir: Path, vet: Callable[[DataFolder], None] = require_in_use
) -> Iterator[DataFolder]:
    import django
    from django.db import DatabaseError, connection

    from inference.errors import ModelUnavailable

    folder = DataFolder(data_dir)
    os.environ.update(paths_made_absolute(), FLEETLORE_DATA_DIR=str(folder.path))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fleetlore.settings")
    try:
        vet(folder)
        with available(folder):
            django.setup()
            try:
                yield folder
            finally:
                connection.close()
    except ModelUnavailable as error:
        raise click.ClickException(f"{error} {error.fix}") from None
    except DatabaseError as error:
        # The lines after the first may quote a row.
        cause = str(error).partition("\n")[0]
        raise click.ClickException(f"The database failed: {cause}") from None
    except (FleetloreError, StartError, OSError) as error:
        raise click.ClickException(str(error)) from None

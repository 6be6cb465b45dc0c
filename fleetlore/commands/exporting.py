"""`fleetlore export`."""

import os
import shutil
import tempfile
from pathlib import Path

import click

from fleetlore_cli.remote import Server, connected
from knowledge.sources.unreadable import Unreadable
from lifecycle.porting.files.exports import require_whole
from lifecycle.porting.files.vault import write_vault


@click.command()
@click.argument("target", default="-", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--markdown", is_flag=True, help="Make TARGET a folder of linked notes.")
@connected(has_json=False)
def export(server: Server, target: Path, markdown: bool) -> None:
    """Write all that the tenant knows to the file TARGET, or to standard output, as JSON Lines."""
    is_piped = str(target) == "-"
    if markdown and (is_piped or (target.exists() and (target.is_file() or any(target.iterdir())))):
        # Notes of an earlier export would stay, whatever has been deleted or erased since.
        raise click.UsageError("With --markdown, TARGET is a folder that is new or empty.")
    if not markdown and target.is_dir():
        raise click.UsageError("TARGET is a folder. Name a file, or add --markdown.")

    # Nothing reaches the target until it is known to be whole.
    is_replaced = not (is_piped or markdown) and (target.is_file() or not target.exists())
    with tempfile.TemporaryDirectory(dir=target.parent if is_replaced else None) as scratch:
        path = Path(scratch, "export.jsonl")
        path.touch(mode=0o600)
        with path.open("r+b") as file:
            server.download("/export", file)
            try:
                counts = require_whole(file)
            except Unreadable as error:
                raise click.ClickException(f"Nothing was written. {error}") from None
            if markdown:
                click.echo(f"Wrote {write_vault(file, target):,} notes.", err=True)
                return
            if is_replaced:
                os.fsync(file.fileno())
                path.replace(target)
            else:
                file.seek(0)
                with click.open_file(target, "wb") as stream:
                    shutil.copyfileobj(file, stream)
    told = ", ".join(f"{kind} {count:,}" for kind, count in counts.items())
    click.echo(f"Exported: {told or 'nothing'}.", err=True)

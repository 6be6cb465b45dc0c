"""`fleetlore import`, for an export and for what other products and programs save."""

import codecs
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

import click

from core.ids import new_id
from fleetlore_cli.commands import importing
from fleetlore_cli.commands.sending import Report, Sent, patiently, send
from fleetlore_cli.remote import Command, Refused, Server, connected, printable
from knowledge.sources.unreadable import Unreadable
from lifecycle.porting.files import exports
from lifecycle.porting.files.caura import read_caura
from lifecycle.porting.files.markdown import read_markdown
from lifecycle.porting.files.mem0 import Mem0Listing, read_mem0
from lifecycle.porting.files.rows import Listing
from lifecycle.porting.files.spreadsheets import read_csv

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

dry_run_option = click.option("--dry-run", is_flag=True, help="Report, and store nothing.")


@contextmanager
def _reporting(server: Server, path: Path, *, dry_run: bool) -> Iterator[Report]:
    report = Report(dry_run)
    try:
        yield report
    except Unreadable as error:
        message = f"{click.format_filename(path)}: {error} Nothing was imported."
        raise click.ClickException(printable(message)) from None
    except (click.ClickException, KeyboardInterrupt):
        if report.imported or report.present or report.refused:
            report.notices.append("It stopped early. Run it again to go on.")
            report.show(server)
        raise
    report.show(server)
    if report.refused:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("path", type=_FILE)
@dry_run_option
@click.option("--settings", is_flag=True, help="First take over the exported tenant's settings.")
@click.option("--partial", is_flag=True, help="Accept a file that lacks some of its lines.")
@connected()
def jsonl(server: Server, path: Path, dry_run: bool, settings: bool, partial: bool) -> None:
    """Import what `fleetlore export` wrote. Run again, it stores only what is missing."""
    if settings and dry_run:
        raise click.UsageError("A dry run changes no settings. Leave one of the two out.")
    with _reporting(server, path, dry_run=dry_run) as report, path.open("rb") as file:
        header = exports.header_of(file)
        if not partial:
            try:
                exports.require_whole(file)
            except Unreadable as error:
                raise Unreadable(f"{error} To import what it has, add --partial.") from None
        if settings:
            server.send("PUT", "/settings", json=header.get("settings", {}))
        elif header.get("settings"):
            report.notices.append("Its settings are not taken over, unless you add --settings.")

        foreseen = set()
        for row, result in send(server, "/import", "records", _records(file, report), report):
            if lacking := [id for id in result["needs"] if id not in foreseen]:
                cause = f"It refers to {lacking[0]}, which is not here."
                report.refuse(row.place, cause, "MISSING_REFERENCE")
                continue
            report.count(row.place, result)
            if dry_run and result["status"] == "imported":
                foreseen.add(row.fields.get("id"))


def _records(file: IO[bytes], report: Report) -> Iterator[Sent]:
    for number, record in exports.lines_of(file):
        if record is None:
            report.refuse(f"line {number}", "It is not a JSON object.")
        elif record.get("record") not in ("header", "end", "abort"):
            yield Sent(f"line {number}", record)


def _known_encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> Any:
    try:
        # Unlike a look-up, this refuses a codec that is not for text, such as hex.
        "".encode(name or "utf-8")
        return name and codecs.lookup(name).name
    except LookupError:
        raise click.BadParameter("No such encoding.") from None


def _notes_command(kind: click.Path) -> Callable[[Callable[..., Listing]], Command]:
    """Makes a command of a function that reads a file."""

    def decorate(read: Callable[..., Listing]) -> Command:
        @click.argument("path", type=kind)
        @dry_run_option
        @click.option("--author", default="import", help="The author of rows that name no agent.")
        @click.option("--fleet", help="The fleet of rows that name none, if not the author's home.")
        @click.option(
            "--visibility",
            default="scope_team",
            type=click.Choice(["scope_agent", "scope_team", "scope_org"]),
            help="Who may read rows that do not say.",
        )
        @click.option(
            "--encoding", callback=_known_encoding, help="The file's, if it is not Unicode."
        )
        @connected()
        @functools.wraps(read)
        def command(
            server: Server,
            path: Path,
            dry_run: bool,
            author: str,
            fleet: str | None,
            visibility: str,
            **options: Any,
        ) -> None:
            defaults = {"agent_id": author, "fleet_id": fleet, "visibility": visibility}
            with _reporting(server, path, dry_run=dry_run) as report:
                _import_notes(server, read(path, **options), defaults, report)

        return command

    return decorate


def _import_notes(server: Server, listing: Listing, defaults: Any, report: Report) -> None:
    report.notices += listing.notices
    notes = []
    for row in listing.rows:
        if row.error:
            report.refuse(row.place, row.error)
        else:
            given = {name: value for name, value in row.note.items() if value is not None}
            notes.append(Sent(row.place, defaults | given))
    ids = {}
    for note, result in send(server, "/import/notes", "notes", notes, report):
        report.count(note.place, result)
        ids[note.place] = result["id"]

    now = datetime.now(UTC).isoformat()
    links = (
        Sent(
            f"{row.place}, its link to {target.place}",
            {"record": "link", "id": str(new_id()), "relation": relation, "created_at": now}
            | {"source_id": ids[row.place], "target_id": ids[target.place]},
        )
        for row in listing.rows
        for relation, target in row.links
        if ids.get(row.place) and ids.get(target.place) not in (None, ids[row.place])
    )
    for link, result in send(server, "/import", "records", links, report):
        report.links += result["status"] == "imported"
        if result["status"] == "refused":
            report.count(link.place, result)

    if isinstance(listing, Mem0Listing) and not report.dry_run:
        for place, since in listing.replaced.items():
            if ids.get(place):
                _outdate(server, ids[place], since)


def _outdate(server: Server, id: str, since: datetime | None) -> None:
    """A step of its own: a note that stated its end would not match one imported while current."""
    edit = {"status": "outdated", "ts_valid_end": since and since.isoformat()}
    try:
        patiently(lambda: server.ask("PATCH", "/memories/{}", id, expected_version=1, **edit))
    except Refused as error:
        # One that has been deleted or changed here since stays as it is.
        if error.status not in (404, 409):
            raise


@click.command()
@_notes_command(_FILE)
def mem0(path: Path, encoding: str | None) -> Listing:
    """Import what mem0's `get_all` returned, saved as JSON."""
    return read_mem0(path, encoding=encoding)


@click.command()
@_notes_command(_FILE)
def caura(path: Path, encoding: str | None) -> Listing:
    """Import the pages of Caura's `GET /memories`, saved into one file."""
    return read_caura(path, encoding=encoding)


@click.command()
@click.option("--column", help="The column with the text, if it has no name such as content.")
@_notes_command(_FILE)
def csv(path: Path, encoding: str | None, column: str | None) -> Listing:
    """Import a spreadsheet's rows. Its first row names the columns."""
    return read_csv(path, encoding=encoding, column=column)


@click.command()
@_notes_command(_FOLDER)
def markdown(path: Path, encoding: str | None) -> Listing:
    """Import a folder of notes, with the links between them."""
    return read_markdown(path, encoding=encoding)


import_ = click.Group(
    "import", [importing.transcript, jsonl, mem0, caura, csv, markdown], help=importing.import_.help
)

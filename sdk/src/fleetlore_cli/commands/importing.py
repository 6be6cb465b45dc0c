"""`fleetlore import`."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import click

from fleetlore_cli.commands.transcript_events import Event, unsent_events, windows_of
from fleetlore_cli.commands.transcript_formats import Transcript, read_transcript
from fleetlore_cli.remote import Refused, Server, connected, printable
from fleetlore_cli.transcript_readers.messages import UnusableTranscript

# Any other refusal is of the key or the tenant, and would meet every conversation alike.
_ABOUT_ONE_CONVERSATION = (409, 413, 422)


@dataclass
class _Report:
    path: str
    format: str | None = None
    events: int = 0
    memories: int = 0
    refused: int = 0
    error: str | None = None


@click.group("import")
def import_() -> None:
    """Bring in what was learned elsewhere."""


@import_.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=Path)
@click.option("--fleet", "fleet_id", help="The fleet, if not the author's home.")
@connected()
def transcript(server: Server, paths: tuple[Path, ...], fleet_id: str | None) -> None:
    """Turn transcripts into cited memories. Run again, it sends only what is new.

    It reads the transcripts of Claude Code, Codex, Cursor and Gemini CLI, ChatGPT's export,
    and OpenAI-style message lists.
    """
    reports: list[_Report] = []
    try:
        for path in paths:
            reports.append(report := _Report(click.format_filename(path)))
            try:
                _import_transcript(server, path, fleet_id, report)
            except click.ClickException as error:
                report.error = error.message
                raise
            except (UnusableTranscript, OSError) as error:
                report.error = getattr(error, "strerror", None) or str(error)
            if report.error:
                click.echo(printable(f"{report.path}: {report.error}"), err=True)
    finally:
        server.show([asdict(report) for report in reports], "path format events memories refused")
    if any(report.error or report.refused for report in reports):
        raise click.ClickException("Not everything was imported.")


def _import_transcript(server: Server, path: Path, fleet_id: str | None, report: _Report) -> None:
    found = read_transcript(path)
    report.format = found.format
    for notice in _notices(found):
        click.echo(printable(f"{report.path}: {notice}"), err=True)
    for conversation in found.conversations:
        try:
            unsent = unsent_events(path, conversation, partial(_watermark, server))
            for node_id, events in unsent.items():
                _submit(server, node_id, events, fleet_id, report)
        except Refused as error:
            if error.status not in _ABOUT_ONE_CONVERSATION:
                raise
            name = f"{conversation.name}: " if len(found.conversations) > 1 else ""
            report.error = report.error or name + error.message


def _notices(found: Transcript) -> Iterator[str]:
    texts = [each.text for conversation in found.conversations for each in conversation.messages]
    if lines := found.unreadable_lines:
        yield f"Lines that are not JSON were skipped: {len(lines)}, from line {lines[0]} on."
    if garbled := sum("\ufffd" in text for text in texts):
        yield f"Messages with characters that are not UTF-8, kept as U+FFFD: {garbled}."
    if not any(texts):
        yield "It holds no prompt and no reply."


def _submit(
    server: Server, node_id: str, events: list[Event], fleet_id: str | None, report: _Report
) -> None:
    for window in windows_of(events):
        receipt = server.ask(
            "POST",
            "/interview/submit",
            node_id=node_id,
            cursor_from=window[0]["seq"],
            cursor_to=window[-1]["seq"],
            events=window,
            fleet_id=fleet_id,
        )
        report.events += len(window)
        report.memories += receipt["memories_written"]
        report.refused += receipt["errors"]


def _watermark(server: Server, node_id: str) -> int:
    doc_id = f"wm_{hashlib.sha1(node_id.encode(), usedforsecurity=False).hexdigest()}"
    try:
        mark = server.ask("GET", "/documents/{}", doc_id, collection="interview_watermarks")
    except Refused as error:
        if error.status == 404:
            return -1
        raise
    return int(mark["data"]["last_seq"])

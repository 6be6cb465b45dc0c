"""Sends the rows of an import in batches, and keeps count of what became of them."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

import click
from tqdm import tqdm

from fleetlore_cli.remote import Server, Unreachable, printable

_BATCH_ROWS = 200
# Little enough to be embedded within the client's timeout.
_BATCH_BYTES = 256 * 1024
_MOST_BYTES = 4 * 1024 * 1024 - 1024
_MOST_PATIENCE = 60

T = TypeVar("T")


class Sent(NamedTuple):
    place: str
    fields: dict[str, Any]


@dataclass
class Report:
    dry_run: bool
    imported: int = 0
    present: int = 0
    links: int = 0
    refused: list[dict[str, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def refuse(self, place: str, cause: str, code: str = "UNREADABLE") -> None:
        self.refused.append({"row": place, "code": code, "cause": cause})

    def count(self, place: str, result: dict[str, Any]) -> None:
        if result["status"] == "refused":
            self.refuse(place, result["error"], result["error_code"])
        self.imported += result["status"] == "imported"
        self.present += result["status"] == "present"

    def show(self, server: Server) -> None:
        if server.as_json:
            click.echo(json.dumps(vars(self), indent=2))
            return
        for line in self.notices + ["{row}: {cause} ({code})".format(**r) for r in self.refused]:
            click.echo(printable(line), err=True)
        links = f", with {self.links:,} links" * bool(self.links)
        click.echo(
            f"{'Would import' if self.dry_run else 'Imported'} {self.imported:,}{links}. "
            f"Already there: {self.present:,}. Refused: {len(self.refused):,}."
        )


def send(
    server: Server, path: str, name: str, rows: Iterable[Sent], report: Report
) -> Iterator[tuple[Sent, dict[str, Any]]]:
    """Each row, with the server's answer to it."""
    with tqdm(unit=f" {name}", disable=None, leave=False) as progress:
        for batch in _batches(rows, report):
            listed = b",".join(encoded for _, encoded in batch)
            dry_run = json.dumps(report.dry_run).encode()
            body = b'{"dry_run":%s,"%s":[%s]}' % (dry_run, name.encode(), listed)
            results = patiently(partial(server.send, "POST", path, content=body)).json()["results"]
            yield from zip((row for row, _ in batch), results, strict=True)
            progress.update(len(batch))


def _batches(rows: Iterable[Sent], report: Report) -> Iterator[list[tuple[Sent, bytes]]]:
    batch: list[tuple[Sent, bytes]] = []
    size = 0
    for row in rows:
        # A lone surrogate becomes its JSON escape, so that the server can name the field.
        encoded = json.dumps(row.fields, ensure_ascii=False).encode(errors="backslashreplace")
        if len(encoded) > _MOST_BYTES:
            report.refuse(row.place, "It is larger than a request may be, 4 MiB.", "TOO_LARGE")
            continue
        if batch and (len(batch) == _BATCH_ROWS or size + len(encoded) > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append((row, encoded))
        size += len(encoded)
    if batch:
        yield batch


def patiently(request: Callable[[], T]) -> T:
    while True:
        try:
            return request()
        except Unreachable as error:
            # A rerun would spend the plan's rate on the same first rows, and never get further.
            if error.retry_after is None or error.retry_after > _MOST_PATIENCE:
                raise
            time.sleep(error.retry_after)

"""`fleetlore ingest`. The server knows what it has, so a run that was killed just runs again."""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from fleetlore_cli.commands.memories import visibility_option
from fleetlore_cli.commands.sending import patiently
from fleetlore_cli.commands.source_files import Listing, Tree
from fleetlore_cli.remote import Refused, Server, Unreachable, connected, printable
from fleetlore_common.sources import MAX_BYTES

_AT_ONCE = 1000
_WATCH_SECONDS = 1
_RETRY_SECONDS = 10


@dataclass
class Report:
    dry_run: bool
    sent: list[str] = field(default_factory=list)
    unchanged: int = 0
    removed: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    added: int = 0
    outdated: int = 0
    notices: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)

    def show(self, server: Server) -> None:
        if server.as_json:
            click.echo(json.dumps(vars(self), indent=2))
            return
        lines = self.notices + [f"{uri}: {cause}" for uri, cause in self.failed.items()]
        if self.dry_run:
            lines += [f"Would send {uri}" for uri in self.sent]
        lines += [f"{'Would remove' if self.dry_run else 'Removed'} {uri}" for uri in self.removed]
        if self.gone:
            lines.append(f"Sources whose files are gone: {len(self.gone):,}. --prune removes them.")
        for line in lines:
            click.echo(printable(line), err=True)
        passages = f" Passages added: {self.added:,}, outdated: {self.outdated:,}."
        click.echo(
            f"{'To send' if self.dry_run else 'Sent'}: {len(self.sent):,}. "
            f"Unchanged: {self.unchanged:,}. "
            f"{'To remove' if self.dry_run else 'Removed'}: {len(self.removed):,}. "
            f"Failed: {len(self.failed):,}.{'' if self.dry_run else passages}"
        )


@dataclass
class Sync:
    server: Server
    readers: dict[str, str]
    report: Report
    prune: bool
    use_llm: bool

    def page(self, url: str) -> None:
        self._ingest(url, json={"url": url, "use_llm": self.use_llm})

    def folder(self, listing: Listing) -> None:
        self.report.failed |= listing.faults
        hashes, empty = {}, set()
        for uri, file in listing.files.items():
            if (data := self._read(uri, file)) is not None and not data.strip():
                empty.add(uri)
            else:
                hashes[uri] = hashlib.sha256(data or b"").hexdigest()
        changed, others = self._compare(hashes, listing.root or min(listing.files))
        self.report.unchanged += len(hashes) - len(changed)
        for uri in tqdm(changed, unit=" files", disable=None, leave=False):
            if uri not in self.report.failed and (data := self._read(uri, listing.files[uri])):
                fields = {"source_uri": uri, "use_llm": json.dumps(self.use_llm)}
                name = f"file{listing.files[uri].suffix}".encode("ascii", "ignore").decode()
                self._ingest(uri, data=fields, files={"file": (name, data)})
        for source in others:
            if source["source_uri"] in empty:
                self._remove(source)
            elif listing.has_lost(source["source_uri"]):
                self._lose(source, listing)

    def _lose(self, source: dict[str, Any], listing: Listing) -> None:
        if not self.prune:
            self.report.gone.append(source["source_uri"])
        elif listing.files:
            self._remove(source)
        else:
            # A share that is not mounted looks just like this.
            self.report.failed[str(listing.path)] = "It has no files, so nothing was pruned."

    def _read(self, uri: str, file: Path) -> bytes | None:
        try:
            if file.stat().st_size <= MAX_BYTES:
                return file.read_bytes()
            self.report.failed[uri] = f"It is larger than {MAX_BYTES:,} bytes. Split it."
        except OSError as error:
            self.report.failed[uri] = f"{error.strerror}."
        return None

    def _compare(self, hashes: dict[str, str], root: str) -> tuple[list[str], list[Any]]:
        named, changed, others = list(hashes.items()), [], None
        for start in range(0, len(named) or 1, _AT_ONCE):
            files = dict(named[start : start + _AT_ONCE])
            reply = self._post(
                "/ingest/compare", json=self.readers | {"files": files, "root": root}
            )
            changed += reply["changed"]
            ids = {each["id"] for each in reply["others"]}
            others = [s for s in (reply["others"] if others is None else others) if s["id"] in ids]
        return changed, others or []

    def _ingest(self, uri: str, **request: Any) -> None:
        if self.report.dry_run:
            self.report.sent.append(uri)
            return
        try:
            read = self._post("/ingest/preview", **request)
            body = {"facts": read["facts"], "doc_hash": read["doc_hash"], "url": uri}
            stored = self._post("/ingest/commit", json=body | self.readers)
        except Refused as refusal:
            self._fail(uri, refusal)
            return
        self.report.sent.append(uri)
        self.report.added += stored["memories_created"]
        self.report.outdated += len(stored["outdated_ids"])
        warnings = [*(read["warnings"] or []), *(stored["warnings"] or [])]
        self.report.notices += [f"{uri}: {each['message']}" for each in warnings]
        if not read["facts"]:
            self.report.notices.append(f"{uri}: It has too few words for a passage.")
        if erased := sum(each["code"] == "ERASED" for each in stored["errors"]):
            self.report.notices.append(f"{uri}: Erased passages that it still has: {erased:,}.")
        if errors := [each for each in stored["errors"] if each["code"] != "ERASED"]:
            self.report.failed[uri] = f"Passages refused: {len(errors):,}. {errors[0]['message']}"

    def _remove(self, source: dict[str, Any]) -> None:
        try:
            if not self.report.dry_run:
                patiently(lambda: self.server.send("DELETE", f"/sources/{source['id']}"))
            self.report.removed.append(source["source_uri"])
        except Refused as refusal:
            self._fail(source["source_uri"], refusal)

    def _fail(self, uri: str, refusal: Refused) -> None:
        if refusal.status == 401:
            raise refusal
        self.report.failed[uri] = refusal.message.partition(". ")[2].removeprefix("body: ")

    def _post(self, path: str, **parts: Any) -> Any:
        return patiently(lambda: self.server.send("POST", path, **parts)).json()


def _state(listings: list[Listing]) -> dict[Path, tuple[int, int]]:
    found = {}
    for file in (file for listing in listings for file in listing.files.values()):
        with suppress(OSError):
            found[file] = (stat := file.stat()).st_mtime_ns, stat.st_size
    return found


def _wait_for_a_change(trees: list[Tree], known: dict[Path, tuple[int, int]]) -> None:
    """And for it to end, since an editor or a checkout takes several steps to write a file."""
    last = known
    while True:
        time.sleep(_WATCH_SECONDS)
        now = _state([tree.listing() for tree in trees])
        if known != now == last:
            return
        last = now


@click.command()
@click.argument("places", nargs=-1, required=True, metavar="PATH_OR_URL...")
@click.option("--fleet", help="The fleet that reads them. The agent's home if left out.")
@visibility_option
@click.option("--root", help="Name the folder's files ROOT/..., not by repository or path.")
@click.option("--dry-run", is_flag=True, help="Say what would be sent and removed.")
@click.option("--prune", is_flag=True, help="Remove the sources whose files are gone.")
@click.option("--watch", is_flag=True, help="Go on, and send each file as it changes.")
@click.option("--no-llm", is_flag=True, help="Keep the files' own words, though there is an LLM.")
@connected()
def ingest(
    server: Server,
    places: tuple[str, ...],
    fleet: str | None,
    visibility: str | None,
    root: str | None,
    dry_run: bool,
    prune: bool,
    watch: bool,
    no_llm: bool,
) -> None:
    """Store files, folders and pages as sources, or bring those up to date."""
    urls = [place for place in places if place.lower().startswith(("http://", "https://"))]
    paths = [Path(place) for place in places if place not in urls]
    if missing := [path for path in paths if not path.exists()]:
        raise click.UsageError(f"{printable(str(missing[0]))} does not exist.")
    if root is not None and (len(paths) != 1 or not root.strip("/ ")):
        raise click.UsageError("--root takes a name, for one path.")
    if watch and not paths:
        raise click.UsageError("--watch needs a file or a folder.")
    trees = [Tree(path, root) for path in paths]
    readers = {k: v for k, v in {"fleet_id": fleet, "visibility": visibility}.items() if v}

    while True:
        sync = Sync(server, readers, Report(dry_run), prune, use_llm=not no_llm)
        listings = [tree.listing() for tree in trees]
        state = _state(listings)
        try:
            for url in urls:
                sync.page(url)
            for listing in listings:
                sync.folder(listing)
        except Unreachable as error:
            if not watch:
                sync.report.show(server)
                raise
            click.echo(f"{error.message} Trying again.", err=True)
            time.sleep(_RETRY_SECONDS)
            continue
        sync.report.show(server)
        if not watch:
            raise SystemExit(int(bool(sync.report.failed)))
        urls = []
        _wait_for_a_change(trees, state)

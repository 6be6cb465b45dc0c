"""Which files lie under a path, and the address by which each is known as a source."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from fleetlore_common.sources import SUFFIXES

Rules = list[tuple[Path, GitIgnoreSpec]]
_REMOTE = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+(?=/))?[:/]+(?P<path>.+)")


@dataclass
class Listing:
    root: str | None
    """What the addresses of a folder's files start with. None for a single file."""
    path: Path
    files: dict[str, Path] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    """The folders that could not be read, whose files are not known to be gone."""

    def has_lost(self, uri: str) -> bool:
        """A file that is hidden or ignored may have been ingested by its name, and is not gone."""
        if self.root is None or self.faults:
            return False
        return not os.path.lexists(self.path / uri.removeprefix(self.root))


class Tree:
    def __init__(self, path: Path, name: str | None) -> None:
        """`name` stands for the folder in its files' addresses."""
        self.path = path.resolve()
        self._is_folder = self.path.is_dir()
        folder = self.path if self._is_folder else self.path.parent
        self._repository = next(
            (p for p in (folder, *folder.parents) if (p / ".git").exists()), None
        )
        if name is not None:
            self._base, self._name = folder, name.rstrip("/")
        elif self._repository and (remote := _remote_of(self._repository)):
            self._base, self._name = self._repository, remote
        else:
            self._base, self._name = Path(self.path.anchor), "file://"

    def listing(self) -> Listing:
        if not self._is_folder:
            return Listing(None, self.path, {self._uri(self.path): self.path})
        listing = Listing(self._uri(self.path).removesuffix("/.") + "/", self.path)
        found = self._walk(self.path, self._rules_above(), listing)
        listing.files = {self._uri(file): file for file in found}
        return listing

    def _uri(self, path: Path) -> str:
        relative = os.fsencode(path.relative_to(self._base).as_posix())
        return f"{self._name}/{relative.decode(errors='backslashreplace')}"

    def _rules_above(self) -> Rules:
        if (top := self._repository) is None:
            return []
        above = [each for each in reversed(self.path.parents) if each.is_relative_to(top)]
        rules = _rules(top, top / ".git" / "info" / "exclude")
        return rules + [rule for each in above for rule in _rules(each, each / ".gitignore")]

    def _walk(self, folder: Path, rules: Rules, listing: Listing) -> Iterator[Path]:
        try:
            rules = rules + _rules(folder, folder / ".gitignore")
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            listing.faults[self._uri(folder)] = str(error.strerror)
            return
        for entry in entries:
            path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
            # A link may lead out of the folder, and Office keeps a lock file beside each open one.
            is_wanted = is_folder or (
                entry.is_file(follow_symlinks=False) and path.suffix.lower() in SUFFIXES
            )
            is_wanted = is_wanted and not entry.name.startswith((".", "~$"))
            if is_wanted and not _is_ignored(path, is_folder, rules):
                yield from self._walk(path, rules, listing) if is_folder else [path]


def _rules(folder: Path, file: Path) -> Rules:
    if not file.is_file():
        return []
    lines = file.read_text("utf-8-sig", errors="surrogateescape").splitlines()
    return [(folder, GitIgnoreSpec.from_lines(lines))]


def _is_ignored(path: Path, is_folder: bool, rules: Rules) -> bool:
    """The nearest `.gitignore` that speaks of it decides."""
    for folder, spec in reversed(rules):
        name = path.relative_to(folder).as_posix() + "/" * is_folder
        if (is_ignored := spec.check_file(name).include) is not None:
            return is_ignored
    return False


def _remote_of(repository: Path) -> str | None:
    """The same for every clone, and without the credentials that its URL may hold."""
    command = ["git", "-C", str(repository), "config", "--get", "remote.origin.url"]
    with suppress(OSError):
        url = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
        if not url.startswith((".", "file:")) and (found := _REMOTE.fullmatch(url)):
            return f"{found['host'].lower()}/{found['path'].rstrip('/').removesuffix('.git')}"
    return None

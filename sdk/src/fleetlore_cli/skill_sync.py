"""Keeps a harness's skills folder equal to what is approved. It changes only files it wrote."""

import fcntl
import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

import click

from fleetlore_common.skills.files import MAIN, File, UnusableSkill, check_paths
from fleetlore_common.skills.mending import mended

MANIFEST = ".fleetlore-skills.json"
BACKUPS = ".fleetlore-edited"


class Approved(NamedTuple):
    content_hash: str
    fetch: Callable[[], list[File]]


class Change(NamedTuple):
    folder: str
    what: str
    is_trouble: bool = False


@dataclass(frozen=True)
class Installed:
    content_hash: str | None = None
    files: dict[str, list[str]] = field(default_factory=dict)
    """The digests that each file may have: two while it is being replaced."""


def installed_in(root: Path) -> dict[str, Installed]:
    """By folder name."""
    record = root / MANIFEST
    try:
        stored = json.loads(record.read_bytes()) if record.exists() else {}
        skills = {folder: Installed(**each) for folder, each in stored.get("skills", {}).items()}
        for folder, skill in skills.items():
            for path in [folder, *skill.files]:
                check_paths([path])
            if not all(isinstance(digests, list) for digests in skill.files.values()):
                raise TypeError
    except (ValueError, TypeError, AttributeError, UnusableSkill):
        message = f"{record} is damaged. Delete it, and the skills that it listed."
        raise click.ClickException(message) from None
    return skills


def sync(root: Path, approved: Mapping[str, Approved]) -> Iterator[Change]:
    """`approved` is by folder name."""
    check_paths(approved)
    root.mkdir(parents=True, exist_ok=True)
    lock = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield from _Folder(root).make_equal(approved)
    finally:
        os.close(lock)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class _Folder:
    def __init__(self, root: Path) -> None:
        self.root, self._record = root, root / MANIFEST
        self.skills = installed_in(root)

    def make_equal(self, approved: Mapping[str, Approved]) -> Iterator[Change]:
        # Withdrawals first: they must happen even if a download then fails.
        for folder in sorted(self.skills.keys() - approved.keys()):
            yield from self._replace(folder, [], None)
            yield Change(folder, "removed")
        for folder, skill in sorted(approved.items()):
            had = self.skills.get(folder)
            is_same = had and had.content_hash == skill.content_hash and self._is_intact(folder)
            if is_same and not self._has_faults(folder):
                continue
            files = skill.fetch()
            if foreign := self._in_the_way(folder, files):
                # What is installed is no longer approved, so it must not stay.
                yield from self._replace(folder, [], None)
                yield Change(folder, f"not installed: {foreign} is not Fleetlore's", True)
            else:
                yield from self._replace(folder, files, skill.content_hash)
                yield Change(folder, "updated" if had else "installed")

    def _is_ours(self, path: Path) -> bool:
        """A plain file that no link leads to. A link may point at anything."""
        steps = [path, *path.parents][: len(path.relative_to(self.root).parts)]
        return path.is_file() and not any(step.is_symlink() for step in steps)

    def _is_intact(self, folder: str) -> bool:
        return all(
            self._is_ours(path := self.root / folder / name) and _digest(path.read_bytes()) in known
            for name, known in self.skills[folder].files.items()
        )

    def _has_faults(self, folder: str) -> bool:
        """Under the same hash, an earlier server gave what a later one mends."""
        if MAIN not in self.skills[folder].files:
            return False
        text = (self.root / folder / MAIN).read_bytes().decode(errors="replace")
        return bool(mended(folder, folder, text).faults)

    def _in_the_way(self, folder: str, files: list[File]) -> Path | None:
        listed = self.skills.get(folder, Installed()).files
        ours = {path for name in listed if self._is_ours(path := self.root / folder / name)}
        for file in files:
            path = self.root / folder / file.path
            above = path.parents[: len(path.relative_to(self.root).parts) - 1]
            blocking = [p for p in above if p.is_symlink() or (p.exists() and not p.is_dir())]
            if path.is_dir() and not path.is_symlink():
                blocking += [p for p in path.rglob("*") if p.is_symlink() or not p.is_dir()]
            elif os.path.lexists(path):
                blocking.append(path)
            if foreign := next((p for p in blocking if p not in ours), None):
                return foreign
        return None

    def _replace(
        self, folder: str, files: list[File], content_hash: str | None
    ) -> Iterator[Change]:
        old = self.skills.get(folder, Installed()).files
        new = {file.path: [_digest(file.data)] for file in files}
        # Recorded first, so that after a kill the next run knows every file for its own.
        self._save(folder, Installed(files={n: old.get(n, []) + new.get(n, []) for n in old | new}))
        for name, known in old.items():
            path = self.root / folder / name
            if not self._is_ours(path):
                continue
            if _digest(data := path.read_bytes()) not in known + new.get(name, []):
                # Renamed, so that no harness loads it as a skill.
                backup = self.root / BACKUPS / folder / f"{name}.{_digest(data)[:8]}"
                self._write(backup, data, 0o644)
                yield Change(folder, f"your changes to {name} are kept in {backup}")
            if name not in new:
                path.unlink()
                with suppress(OSError):
                    for above in path.parents[: name.count("/") + 1]:
                        above.rmdir()
        # SKILL.md last, so that a harness never finds a new skill without its files.
        for file in sorted(files, key=lambda file: file.path == MAIN):
            self._write(
                self.root / folder / file.path, file.data, 0o755 if file.executable else 0o644
            )
        self._save(folder, Installed(content_hash=content_hash, files=new))

    def _save(self, folder: str, installed: Installed) -> None:
        self.skills[folder] = installed
        if not installed.files:
            del self.skills[folder]
        manifest = {"skills": {name: asdict(skill) for name, skill in self.skills.items()}}
        self._write(self._record, json.dumps(manifest, indent=1).encode(), 0o644)

    def _write(self, path: Path, data: bytes, mode: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".sync-", delete=False) as file:
            file.write(data)
        Path(file.name).chmod(mode)
        Path(file.name).replace(path)

"""A skill's folder as a zip, and back. Nothing here writes to disk."""

import io
import stat
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from fleetlore_common.skills.files import (
    MAIN,
    File,
    UnusableSkill,
    bad_path,
    check_paths,
    check_size,
)

_LITTER = {"__MACOSX", ".DS_Store", "Thumbs.db", ".git", "__pycache__"}
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_UNIX = 3


def to_zip(folder: str, files: Iterable[File]) -> bytes:
    """The same files give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in files:
            entry = zipfile.ZipInfo(f"{folder}/{file.path}")
            entry.create_system = _UNIX
            entry.external_attr = (stat.S_IFREG | (0o755 if file.executable else 0o644)) << 16
            archive.writestr(entry, file.data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def from_zip(data: bytes) -> tuple[str, list[File]]:
    """The name of the skill's folder, which is empty if it is the zip itself, and its files."""
    try:
        with zipfile.ZipFile(io.BytesIO(data), metadata_encoding="utf-8") as archive:
            entries = _entries(archive)
            root = _root([path for path, _ in entries])
            files = [_read(archive, path.removeprefix(root), entry) for path, entry in entries]
    except _UNREADABLE as error:
        raise unusable(f"This is not a zip that can be read: {error}") from None
    return PurePosixPath(root).name, files


def from_folder(folder: Path) -> list[File]:
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    found = {name: path for name, path in found.items() if not _is_litter(name)}
    if link := next((name for name, path in found.items() if path.is_symlink()), None):
        raise bad_path(link, "is a link")
    files = {name: path for name, path in found.items() if path.is_file()}
    check_size([path.stat().st_size for path in files.values()])
    check_paths(files)
    return [
        File(name, path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR))
        for name, path in files.items()
    ]


def unusable(message: str) -> UnusableSkill:
    return UnusableSkill(message, code="NOT_A_SKILL")


def _is_litter(path: str) -> bool:
    return not _LITTER.isdisjoint(path.split("/"))


def _entries(archive: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
    # Windows PowerShell writes backslashes, and tar-like tools start with "./".
    named = [(e.filename.replace("\\", "/").removeprefix("./"), e) for e in archive.infolist()]
    entries = [(p, e) for p, e in named if p and not p.endswith("/") and not _is_litter(p)]
    check_size([entry.file_size for _, entry in entries])
    return entries


def _root(paths: list[str]) -> str:
    mains = [path for path in paths if path.rpartition("/")[2] == MAIN]
    if not mains:
        raise unusable(f"There is no {MAIN}.")
    root = min(mains, key=len).removesuffix(MAIN)
    if root:
        check_paths([root.removesuffix("/")])
    if stray := next((path for path in paths if not path.startswith(root)), None):
        raise bad_path(stray, f"lies outside the skill's folder, {root!r}. Import one at a time")
    check_paths(path.removeprefix(root) for path in paths)
    return root


def _read(archive: zipfile.ZipFile, path: str, entry: zipfile.ZipInfo) -> File:
    mode = entry.external_attr >> 16
    if stat.S_ISLNK(mode):
        raise bad_path(path, "is a link")
    # The other methods unpack all that they are given, whatever size the entry declares.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise unusable(f"{path!r} is packed with a method other than deflate.")
    if entry.flag_bits & 1:
        raise unusable(f"{path!r} is encrypted.")
    with archive.open(entry) as opened:
        return File(path, opened.read(entry.file_size + 1), bool(mode & stat.S_IXUSR))

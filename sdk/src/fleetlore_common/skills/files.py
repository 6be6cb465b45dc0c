"""A skill's files, and the limits that make them safe to write into a folder."""

import base64
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

MAIN = "SKILL.md"
MAX_FILES = 500
MAX_BYTES = 8 * 1024 * 1024
_MAX_PATH_BYTES = 255


class UnusableSkill(Exception):
    def __init__(self, message: str, *, code: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class File:
    path: str
    data: bytes
    executable: bool = False

    @property
    def text(self) -> str | None:
        """None for a binary file."""
        try:
            return None if b"\0" in self.data else self.data.decode()
        except UnicodeDecodeError:
            return None

    def as_json(self) -> dict[str, Any]:
        text = self.text
        encoded = {"content": base64.b64encode(self.data).decode(), "encoding": "base64"}
        shown = encoded if text is None else {"content": text}
        return {"path": self.path, **shown, **({"executable": True} if self.executable else {})}


def files_from_json(stored: Iterable[dict[str, Any]]) -> list[File]:
    return [File(each["path"], _data(each), each.get("executable", False)) for each in stored]


def _data(stored: dict[str, Any]) -> bytes:
    content: str = stored["content"]
    return base64.b64decode(content) if stored.get("encoding") == "base64" else content.encode()


def check_size(sizes: Sequence[int]) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        message = f"A skill has at most {MAX_FILES} files, and {MAX_BYTES // 2**20} MiB in all."
        raise UnusableSkill(message, code="BODY_TOO_LARGE")


def check_paths(paths: Iterable[str]) -> None:
    files: set[str] = set()
    folders: set[str] = set()
    for path in paths:
        # Some file systems tell neither case nor the two spellings of an accent apart.
        key = unicodedata.normalize("NFC", path).casefold()
        if fault := _fault(path):
            raise bad_path(path, fault)
        above = {key[:at] for at, character in enumerate(key) if character == "/"}
        if key in files or key in folders or above & files:
            raise bad_path(path, "clashes with another file's")
        files.add(key)
        folders |= above


def _fault(path: str) -> str | None:
    parts = path.split("/")
    if not path.isprintable() or "\\" in path or ":" in path:
        return "holds a control character, a backslash or a colon"
    if len(path.encode()) > _MAX_PATH_BYTES:
        return f"is longer than {_MAX_PATH_BYTES} bytes"
    if any(not part.strip(". ") for part in parts):
        return "must be relative, with no '.', '..' or empty part"
    if ".git" in map(str.casefold, parts):
        return "lies in .git, whose settings can run commands"
    return None


def bad_path(path: str, fault: str) -> UnusableSkill:
    return UnusableSkill(f"The path {path[:100]!r} {fault}.", code="PATH_VIOLATION")

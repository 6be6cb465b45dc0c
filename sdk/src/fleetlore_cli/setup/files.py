"""A person's settings file. It keeps its links, its mode, its line endings and its BOM."""

import codecs
import json
import os
import re
import stat
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from fleetlore_cli.hooks.home import replace_file
from fleetlore_cli.setup.json_text import Key, with_member, without_member

SERVER = "fleetlore"
_SIGNATURE = "fleetlore_cli"
_SHELL_MARK = "# added by `fleetlore connect`"
_TOML_TABLE = (
    r"(?:\A|(?:\r?\n){1,2})[ \t]*\[mcp_servers\.fleetlore(?:\.[^\]\r\n]+)?\][^\r\n]*"
    # Up to its last value, since comments after that are about the next table.
    r"(?:(?:\r?\n[ \t]*(?:#[^\r\n]*)?)*\r?\n[ \t]*[^\[#\s][^\r\n]*)*"
)


def _is_ours(value: Any) -> bool:
    return _SIGNATURE in json.dumps(value, default=str)


class SettingsFile:
    """Edits stay in `text` until `save`. `created` notes what they add that was not there."""

    def __init__(self, path: str, created: list[str]) -> None:
        self.name, self._created = path, created
        self._path = Path(path).resolve()
        data = self._path.read_bytes() if self._path.exists() else b""
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise self.unusable("it is saved as UTF-16, not UTF-8")
        self._bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self.text = self._saved = data.removeprefix(self._bom).decode(errors="surrogateescape")

    def unusable(self, cause: str) -> click.ClickException:
        return click.ClickException(f"{self.name} cannot be edited: {cause}. Nothing was changed.")

    @property
    def is_changed(self) -> bool:
        return self.text != self._saved

    def check_writable(self) -> None:
        folder = next(folder for folder in self._path.parents if folder.exists())
        is_locked = self._path.exists() and not self._path.stat().st_mode & stat.S_IWUSR
        if is_locked or not os.access(folder, os.W_OK):
            raise self.unusable("it is read-only")

    def save(self) -> None:
        if self.name in self._created and not self.text.strip():
            self._path.unlink(missing_ok=True)
            return
        mode = stat.S_IMODE(self._path.stat().st_mode) if self._path.exists() else 0o600
        self._path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(self._path, self._bom + self.text.encode(errors="surrogateescape"), mode)

    def _append(self, lines: list[str]) -> None:
        """After a blank line. A file that ends without a line break still does."""
        newline = "\r\n" if "\r\n" in self.text else "\n"
        body = self.text.removesuffix(newline)
        ending = newline if body != self.text or not self.text else ""
        self.text = body + newline * 2 * bool(self.text) + newline.join(lines) + ending

    def _cut(self, pattern: str) -> None:
        was_first = re.match(pattern, self.text) and not self.text[0].isspace()
        self.text = re.sub(pattern, "", self.text)
        self.text = self.text.lstrip("\r\n") if was_first else self.text


class ShellFile(SettingsFile):
    def set_line(self, line: str | None) -> None:
        if line is None or f"{line} {_SHELL_MARK}" not in self.text:
            self._cut(rf"(?:\A|(?:\r?\n){{1,2}})[^\r\n]*{re.escape(_SHELL_MARK)}")
            if line:
                self._append([f"{line} {_SHELL_MARK}"])


class TomlFile(SettingsFile):
    def _parsed(self, failure: str = "it is not valid TOML") -> tuple[dict[str, Any], Any]:
        """All else that it says, and our server's table."""
        try:
            settings = tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise self.unusable(f"{failure} ({error})") from None
        if not isinstance(servers := settings.setdefault("mcp_servers", {}), dict):
            raise self.unusable("`mcp_servers` is not a table")
        return settings, servers.pop(SERVER, None)

    def set_server(self, command: list[str] | None) -> bool:
        """False if the person has set one up by hand, which stays."""
        others, present = self._parsed()
        if present is not None and not _is_ours(present):
            return False
        if present and command == [present.get("command"), *present.get("args", [])]:
            return True
        if present:
            self._cut(_TOML_TABLE)
        if command:
            program, arguments = (
                json.dumps(part, ensure_ascii=False) for part in (command[0], command[1:])
            )
            self._append([f"[mcp_servers.{SERVER}]", f"command = {program}", f"args = {arguments}"])
        failure = "write each of `mcp_servers` as a table of its own, such as [mcp_servers.NAME]"
        after, ours = self._parsed(failure)
        if after != others or bool(ours) != bool(command):
            raise self.unusable(failure)
        return True


class JsonFile(SettingsFile):
    def _get(self, path: list[Key], kind: type) -> Any:
        try:
            value = json.loads(self.text.strip() or "{}")
        except json.JSONDecodeError as error:
            has_comment = error.doc[error.pos :].startswith("/")
            why = "JSON has no comments" if has_comment else error.msg
            raise self.unusable(f"line {error.lineno} is not valid JSON ({why})") from None
        for depth in range(len(path) + 1):
            wanted = kind if depth == len(path) else dict
            if not isinstance(value, wanted):
                name = f"`{'.'.join(map(str, path[:depth]))}`" if depth else "it"
                raise self.unusable(
                    f"{name} is not {'an array' if wanted is list else 'an object'}"
                )
            if path[depth:] and isinstance(value, dict):
                if path[depth] not in value:
                    return None
                value = value[path[depth]]
        return value

    def _mark(self, path: list[Key]) -> str:
        return "#".join([self.name, "/".join(map(str, path))])

    def _ensure(self, path: list[Key], value: Any) -> None:
        if path:
            self._ensure(path[:-1], {})
            if self._get(path, type(value)) is None:
                self.text = with_member(self.text, path[:-1], str(path[-1]), value)
                self._created.append(self._mark(path))
        elif not self.text.strip():
            self.text = "{}" + (self.text or "\n")
            self._created.append(self._mark(path))

    def _prune(self, path: list[Key], value: Any) -> None:
        """Takes out what `_ensure` added, unless something else is in it now."""
        if self._mark(path) in self._created and self._get(path, type(value)) == value:
            self.text = without_member(self.text, path) if path else ""

    def set_server(self, command: list[str] | None) -> bool:
        """False if the person has set one up by hand, which stays."""
        present = (self._get(["mcpServers"], dict) or {}).get(SERVER)
        if present is not None and not _is_ours(present):
            return False
        if present and command == [present.get("command"), *present.get("args", [])]:
            return True
        if present:
            self.text = without_member(self.text, ["mcpServers", SERVER])
        if command:
            self._ensure(["mcpServers"], {})
            entry = {"type": "stdio", "command": command[0], "args": command[1:]}
            self.text = with_member(self.text, ["mcpServers"], SERVER, entry)
        self._prune(["mcpServers"], {})
        self._prune([], {})
        return True

    def set_hooks(self, wanted: dict[str, Any], *, version: int | None) -> None:
        """`wanted` has one entry for each event."""
        if wanted and version:
            self._ensure(["version"], version)
        for event in dict.fromkeys([*(self._get(["hooks"], dict) or {}), *wanted]):
            path: list[Key] = ["hooks", event]
            if event not in wanted and not _is_ours(self._get(path, object)):
                continue
            entries = self._get(path, list) or []
            if event in wanted and list(filter(_is_ours, entries)) == [wanted[event]]:
                continue
            for place in reversed(list(_our_places(entries))):
                self.text = without_member(self.text, [*path, *place])
            if event in wanted:
                self._ensure(path, [])
                self.text = with_member(self.text, path, None, wanted[event])
            self._prune(path, [])
        self._prune(["hooks"], {})
        # Hooks that the person has since added to a file of our making need its version.
        if version and not (self._mark(["hooks"]) in self._created and self._get(["hooks"], dict)):
            self._prune(["version"], version)
        self._prune([], {})


def _our_places(entries: list[Any]) -> Iterator[list[Key]]:
    for place, entry in enumerate(entries):
        handlers = entry.get("hooks", [entry]) if isinstance(entry, dict) else []
        if handlers and all(map(_is_ours, handlers)):
            yield [place]
        else:
            # The person has put a hook of their own beside ours.
            for number, handler in enumerate(handlers):
                if _is_ours(handler):
                    yield [place, "hooks", number]

"""A folder of Markdown notes, with their front matter and the links between them."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt

from knowledge.sources import front_matter
from knowledge.sources.unreadable import Unreadable
from lifecycle.porting.files.rows import Listing, Row, key_of, note_of, read_text

MAX_BYTES = 1024 * 1024

_SUFFIXES = (".md", ".markdown")
# What a template leaves behind where it was never filled in.
_UNFILLED = re.compile(r"\{\{.*\}\}|<%.*%>")
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#\n]{1,300})[^\[\]\n]{0,300}\]\]")
_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_LINK_KEY = "link_"
_PARSER = MarkdownIt()


def read_markdown(folder: Path, *, encoding: str | None = None) -> Listing:
    listing, wanted = Listing(), []
    for path in _files(folder):
        listing.rows.append(row := Row(path.relative_to(folder).as_posix()))
        try:
            if path.stat().st_size > MAX_BYTES:
                raise Unreadable(f"It is larger than {MAX_BYTES:,} bytes.")
            text = re.sub("\r\n?", "\n", read_text(path, encoding, listing.notices))
            wanted += [(row, *link) for link in _read(row, text)]
        except (Unreadable, OSError) as error:
            row.error = getattr(error, "strerror", None) or str(error)
    if not listing.rows:
        raise Unreadable("It holds no file that ends in .md or .markdown.")

    names = _Names(listing.rows)
    for row, relation, name in wanted:
        match names.find(name, beside=row):
            case [target]:
                row.links.append((relation, target))
            case []:
                listing.notices.append(f"{row.place}: Its link to {name!r} leads to no note.")
            case _:
                listing.notices.append(f"{row.place}: Its link to {name!r} fits several notes.")
    return listing


def _files(folder: Path) -> list[Path]:
    """Not what is hidden, such as an editor's trash, nor what a symbolic link leads out to."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _SUFFIXES and path.is_file() and not path.is_symlink()
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _read(row: Row, text: str) -> list[tuple[str, str]]:
    """Fills the row in, and returns its links as a relation and a name."""
    block, body = front_matter.parted(text)
    fields, body = front_matter.fields_of(block), body.strip("\n")
    links = [
        (key.removeprefix(_LINK_KEY), name)
        for key in list(fields)
        if key.startswith(_LINK_KEY)
        for name in _WIKI_LINK.findall(_as_text(fields.pop(key)))
    ]
    if "fleetlore_id" in fields:
        # Its text is an agent's, and only looks like a link.
        if fields.pop("fenced", None):
            body = body.partition("\n")[2].rpartition("\n")[0]
    else:
        links += [("associated_with", name) for name in _named_in(body)]
        fields = {
            "title": PurePosixPath(row.place).stem,
            "source_uri": f"file:{row.place}",
        } | {key: value for key, value in fields.items() if not _is_unfilled(key, value)}
    row.note = note_of(body, fields)
    return list(dict.fromkeys(links))


def _as_text(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _is_unfilled(key: str, value: Any) -> bool:
    """Only of fields that have a safe default. Who may read a note is never left to one."""
    is_optional = key_of(key) in ("title", "created", "created_at")
    return is_optional and bool(_UNFILLED.fullmatch(str(value)))


def _named_in(body: str) -> Iterator[str]:
    """Outside code, where brackets mean something else."""
    for token in (child for block in _PARSER.parse(body) for child in block.children or ()):
        if token.type == "text":
            names = (name.strip() for name in _WIKI_LINK.findall(token.content))
            yield from (name for name in names if not _is_attachment(name))
        elif token.type == "link_open" and not _ELSEWHERE.match(href := str(token.attrs["href"])):
            path = unquote(href.partition("#")[0])
            if path.lower().endswith(_SUFFIXES):
                yield path


def _is_attachment(name: str) -> bool:
    return name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf"))


def _key(name: str) -> str:
    """macOS spells accents otherwise in a file's name than an editor does in its text."""
    folded = unicodedata.normalize("NFC", name).casefold()
    return folded.removesuffix(".md").removesuffix(".markdown")


class _Names:
    def __init__(self, rows: list[Row]) -> None:
        self._by_path = {_key(row.place): row for row in rows}
        self._by_name: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            parts = row.place.split("/")
            aliases = row.note.get("metadata", {}).get("aliases", [])
            names = ["/".join(parts[start:]) for start in range(len(parts))]
            names += map(str, aliases if isinstance(aliases, list) else [aliases])
            for key in set(map(_key, names)):
                self._by_name[key].append(row)

    def find(self, name: str, *, beside: Row) -> list[Row]:
        """By its path from the note, then from the top, then by its name anywhere."""
        near = posixpath.normpath(posixpath.join(posixpath.dirname(beside.place), name))
        for path in (near, name.lstrip("/")):
            if row := self._by_path.get(_key(path)):
                return [row]
        return self._by_name.get(_key(name), [])

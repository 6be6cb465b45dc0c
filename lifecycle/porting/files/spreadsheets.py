"""A CSV file's rows as memories."""

import re
from collections import Counter
from pathlib import Path

from knowledge.sources.delimited import read_table
from knowledge.sources.unreadable import Unreadable
from lifecycle.porting.files.rows import Listing, Row, key_of, note_of, read_text

_CONTENT = ("content", "memory", "text", "note", "body")


def read_csv(path: Path, *, encoding: str | None = None, column: str | None = None) -> Listing:
    """Rows have the numbers that a spreadsheet shows."""
    listing = Listing()
    text = read_text(path, encoding, listing.notices)
    wanted = [key_of(column)] if column else list(_CONTENT)
    table = read_table(text, lambda name: key_of(name) in wanted)
    header = list(map(key_of, table.header))
    content = _content_column(header, wanted)
    if table.titles:
        listing.notices.append(f"Rows above the header passed over: {len(table.titles)}.")
    for number, cells in table.rows:
        listing.rows.append(row := Row(f"row {number}"))
        try:
            row.note = _note(header, cells, content)
        except Unreadable as error:
            row.error = str(error)
    return listing


def _content_column(header: list[str], wanted: list[str]) -> str:
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise Unreadable(f"Two columns are named {twice[0]!r}.")
    found = [name for name in wanted if name in header]
    if not found:
        has = ", ".join(header)[:200] or "nothing"
        raise Unreadable(
            f"No column is named {' or '.join(wanted)}. Its first row has: {has}. "
            "Name the one with the text by --column."
        )
    if len(found) > 1 and found[0] != "content":
        raise Unreadable(f"The text could be in {' or '.join(found)}. Choose with --column.")
    return found[0]


def _note(header: list[str], cells: list[str], content: str) -> dict[str, object]:
    if any(cells[len(header) :]):
        raise Unreadable(f"It has {len(cells)} cells, and the header has {len(header)}.")
    names = (name or f"column_{number}" for number, name in enumerate(header, 1))
    named = dict(zip(names, cells, strict=False))
    return note_of(re.sub("\r\n?", "\n", named.pop(content, "")), named)

"""CSV, as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lifecycle.porting.files.rows import Listing, Row, Unusable, key_of, note_of, read_text

_CONTENT = ("content", "memory", "text", "note", "body")
_DELIMITERS = (",", ";", "\t", "|")
# With one column there is no delimiter, and a comma in a cell need not be quoted.
_NONE = "\x1f"
_STATED = re.compile(r'"?sep=(.)"?[^\r\n]*(?:\r\n?|\n)', re.IGNORECASE)


def read_csv(path: Path, *, encoding: str | None = None, column: str | None = None) -> Listing:
    """Rows have the numbers that a spreadsheet shows."""
    listing = Listing()
    text = read_text(path, encoding, listing.notices)
    # A cell that is too long is then refused alone, by the server.
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    wanted = [key_of(column)] if column else list(_CONTENT)
    if stated := _STATED.match(text):
        text = text[stated.end() :]
    rows = _rows(text, stated[1] if stated else _delimiter(text, wanted))
    header = [key_of(cell) for cell in next(rows, (0, []))[1]]
    content = _content_column(header, wanted)
    for number, cells in rows:
        listing.rows.append(row := Row(f"row {number}"))
        try:
            row.note = _note(header, cells, content)
        except Unusable as error:
            row.error = str(error)
    return listing


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    number = 0
    try:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
        for number, cells in enumerate(reader, 1):
            if any(cell.strip() for cell in cells):
                yield number, cells
    except (csv.Error, ValueError) as error:
        message = f"Row {number + 1} has a quotation mark that is not closed or doubled ({error})."
        raise Unusable(message) from None


def _header(text: str, delimiter: str) -> list[str]:
    try:
        return [key_of(cell) for cell in next(_rows(text, delimiter), (0, []))[1]]
    except Unusable:
        # Quoted headings are badly quoted under any delimiter but their own.
        return []


def _delimiter(text: str, wanted: list[str]) -> str:
    """The header decides: cells hold commas and semicolons of their own."""
    headers = {delimiter: _header(text, delimiter) for delimiter in _DELIMITERS}
    splitting = [delimiter for delimiter, header in headers.items() if len(header) > 1]
    fitting = [delimiter for delimiter in splitting if set(wanted) & set(headers[delimiter])]
    if len(fitting) > 1:
        raise Unusable(
            f"Its columns could be parted by {' or by '.join(map(repr, fitting))}. "
            f"Add a first line such as sep={fitting[0]}"
        )
    return next(iter(fitting + splitting), _NONE)


def _content_column(header: list[str], wanted: list[str]) -> str:
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise Unusable(f"Two columns are named {twice[0]!r}.")
    found = [name for name in wanted if name in header]
    if not found:
        has = ", ".join(header)[:200] or "nothing"
        raise Unusable(
            f"No column is named {' or '.join(wanted)}. Its first row has: {has}. "
            "Name the one with the text by --column."
        )
    if len(found) > 1 and found[0] != "content":
        raise Unusable(f"The text could be in {' or '.join(found)}. Choose with --column.")
    return found[0]


def _note(header: list[str], cells: list[str], content: str) -> dict[str, object]:
    if any(cell.strip() for cell in cells[len(header) :]):
        raise Unusable(f"It has {len(cells)} cells, and the header has {len(header)}.")
    names = (name or f"column_{number}" for number, name in enumerate(header, 1))
    named = {name: cell.strip() for name, cell in zip(names, cells, strict=False)}
    return note_of(named.pop(content, "").replace("\r\n", "\n"), named)

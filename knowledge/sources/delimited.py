"""CSV as spreadsheets save it, for ingest and import alike."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from knowledge.sources.unreadable import Unreadable

_DELIMITERS = ("\t", ";", ",", "|")
# With one column there is no delimiter, and a comma in a cell need not be quoted.
_NONE = "\x1f"
_STATED = re.compile(r'"?sep=([^\r\n])"?[^\r\n]*(?:\r\n?|\n)', re.IGNORECASE)
_SAMPLE = 100
_MOST_TITLES = 10


class Row(NamedTuple):
    number: int
    """As a spreadsheet shows it."""
    cells: list[str]


class Table(NamedTuple):
    titles: list[Row]
    """What stands above the header."""
    header: list[str]
    rows: list[Row]


def read_table(text: str, is_wanted: Callable[[str], bool] | None = None) -> Table:
    """`is_wanted` knows the name of a column that the header must have."""
    text = text.removeprefix("\ufeff")
    # How long a cell may be is for the caller to say.
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    if stated := _STATED.match(text):
        text = text[stated.end() :]
    delimiter = stated[1] if stated else _delimiter(text, is_wanted)
    return table_of(list(_rows(text, delimiter)), is_wanted)


def table_of(rows: list[Row], is_wanted: Callable[[str], bool] | None = None) -> Table:
    """From rows of which none is blank."""
    start = _first_below_titles(rows[:_SAMPLE])
    if is_wanted and rows and not any(map(is_wanted, rows[start].cells)):
        named = (n for n, row in enumerate(rows[:_MOST_TITLES]) if any(map(is_wanted, row.cells)))
        start = next(named, start)
    return Table(rows[:start], rows[start].cells if rows else [], rows[start + 1 :])


def _first_below_titles(rows: list[Row]) -> int:
    """A title stops short of the columns below it. So may a header, by a last unnamed column."""
    widths = [max(n for n, cell in enumerate(row.cells, 1) if cell) for row in rows]
    for place, (row, below) in enumerate(itertools.pairwise(rows[: _MOST_TITLES + 1])):
        usual = _commonest(widths[place + 1 :])[0]
        is_apart = below.number > row.number + 1 or re.search(r"^#|:|\d{4}", " ".join(row.cells))
        is_short = widths[place] <= usual / 2 or (widths[place] < usual and is_apart)
        is_lone = widths[place] == 1 < widths[place + 1]
        if not (is_short or is_lone or _names_groups(rows[place : place + 3])):
            return place
    return len(rows) - 1 if 1 < len(rows) <= _MOST_TITLES and widths[-2] == 1 < widths[-1] else 0


def _names_groups(rows: list[Row]) -> bool:
    """Merged cells above the header leave gaps. Below them come names, and then figures."""
    has_figures = [any(map(str.isdigit, "".join(row.cells))) for row in rows]
    top, below = ([n for n, cell in enumerate(row.cells) if cell] for row in rows[:2])
    has_gaps = below == list(range(len(below))) and len(top) < len(below) and top != below[1:]
    return has_gaps and has_figures == [False, False, True]


def _commonest(widths: Sequence[int]) -> tuple[int, int]:
    """The width, and how many rows have it."""
    return max(Counter(widths).items(), key=lambda found: found[::-1], default=(0, 0))


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    number = 0
    try:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
        for number, cells in enumerate(reader, 1):
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(number, cells)
    except (csv.Error, ValueError) as error:
        message = f"Row {number + 1} has a quotation mark that is not closed or doubled ({error})."
        raise Unreadable(message) from None


def _sample(text: str, delimiter: str) -> list[Row]:
    rows: list[Row] = []
    # Quoted cells are badly quoted under any delimiter but their own.
    with suppress(Unreadable):
        rows.extend(itertools.islice(_rows(text, delimiter), _SAMPLE))
    return rows


def _delimiter(text: str, is_wanted: Callable[[str], bool] | None) -> str:
    """The one that gives the wanted column, or else the most rows as wide as their header."""
    samples = {delimiter: _sample(text, delimiter) for delimiter in _DELIMITERS}
    tables = {delimiter: table_of(rows, is_wanted) for delimiter, rows in samples.items()}
    splitting = {key: table for key, table in tables.items() if len(table.header) > 1}
    if is_wanted:
        if any(len(row.cells) == 1 and is_wanted(row.cells[0]) for row in _sample(text, _NONE)[:1]):
            return _NONE
        fitting = [key for key, table in splitting.items() if any(map(is_wanted, table.header))]
        if len(fitting) > 1:
            raise Unreadable(
                f"Its columns could be parted by {' or by '.join(map(repr, sorted(fitting)))}. "
                f"Add a first line such as sep={min(fitting)}"
            )
        if fitting:
            return fitting[0]

    def fit(delimiter: str) -> tuple[int, int]:
        _, header, rows = splitting[delimiter]
        return sum(len(row.cells) == len(header) for row in rows), len(header)

    # Under a title, a delimiter that few rows have is only punctuation.
    likely = [
        key
        for key, table in splitting.items()
        if not table.titles or fit(key)[0] > len(table.rows) / 2
    ]
    return max(likely, key=fit, default=_NONE)

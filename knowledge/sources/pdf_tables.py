"""Finds tables in a page whose text is laid out with spaces, as on a typewriter."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

_CELL = re.compile(r"\S+(?: {1,2}\S+)*")
_MARKER = re.compile(r"\W|\(?\w{1,2}[.)]|[\d.]+\.\d*")
_MOST_WORDS = 4


class Grid(NamedTuple):
    rows: list[list[str]]
    is_aligned: bool
    """Whether each cell is known to be in its column."""


def grids_in(layout: str) -> Iterator[Grid]:
    lines = (list(_CELL.finditer(line)) for line in layout.split("\n") if line.strip())
    for has_columns, run in itertools.groupby(lines, lambda cells: len(cells) > 1):
        rows = list(run)
        if has_columns and _is_table(rows):
            texts = [[cell[0] for cell in row] for row in rows]
            aligned = texts if len(set(map(len, rows))) == 1 else _by_position(rows)
            yield Grid(aligned or texts, bool(aligned))


def _is_table(rows: list[list[re.Match[str]]]) -> bool:
    """Not a list beside its bullets, nor prose in columns or with stretched spaces."""
    cells = [cell[0] for row in rows for cell in row]
    is_list = all(len(row) == 2 and _MARKER.fullmatch(row[0][0]) for row in rows)
    short = sum(len(cell.split()) <= _MOST_WORDS for cell in cells)
    is_named = all(len(cell[0].split()) <= _MOST_WORDS for cell in rows[0])
    return len(rows) > 1 and len(cells) > 4 and not is_list and is_named and short >= len(cells) / 2


def _by_position(rows: list[list[re.Match[str]]]) -> list[list[str]] | None:
    """Where cells are empty, a column is what lies between two gaps that run through every row."""
    starts, reach = [], -1
    for start, end in sorted(cell.span() for row in rows for cell in row):
        if start > reach:
            starts.append(start)
        reach = max(reach, end)
    if len(starts) != max(map(len, rows)):
        return None
    grid = []
    for row in rows:
        cells = {sum(start <= cell.start() for start in starts) - 1: cell[0] for cell in row}
        if len(cells) < len(row):
            return None
        grid.append([cells.get(column, "") for column in range(len(starts))])
    return grid if all(grid[0][1:]) else None

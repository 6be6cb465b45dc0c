"""An Excel workbook as Markdown: a heading for each sheet, and its tables."""

import itertools
import re
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple

from core.errors import TooLarge
from knowledge.sources.delimited import Row, table_of
from knowledge.sources.limits import MAX_CELLS, require_short
from knowledge.sources.losses import Loss, Losses
from knowledge.sources.markup import as_table
from knowledge.sources.zip_limits import Parts, archive_of

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_NO_VALUE = re.compile(rb'(?<!t="str")><f>[^<]*+</f>(?:<v ?/>|<v></v>)?</c>')
_UNNAMED = re.compile(r"(Sheet|Tabelle|Feuil|Hoja|Foglio|Blad|Лист) ?\d*")
_MOST_SIDE_BY_SIDE = 20
_LITERAL = re.compile(r'"[^"]*"|\\.')


def excel_as_markdown(parts: Parts, losses: Losses) -> str:
    book = openpyxl.load_workbook(archive_of(parts), read_only=True, data_only=True)
    unread, tally = dict(parts), _Tally()
    blocks: list[str] = []
    sheet: Any
    for sheet in book.worksheets:
        # Read this way, openpyxl tells of no merged cells. The other way, it makes each of them.
        xml = unread.pop(sheet._worksheet_path)
        if sheet.sheet_state != "visible":
            losses[Loss.HIDDEN_PARTS_SKIPPED] = []
            continue
        if _NO_VALUE.search(xml):
            losses[Loss.FORMULAS_WITHOUT_VALUES] = []
        merged = {coordinate_to_tuple(top.decode()): int(end) for top, end in _MERGED.findall(xml)}
        if tables := list(_tables(sheet, merged, tally)):
            blocks.append("#" if _UNNAMED.fullmatch(sheet.title) else f"# {sheet.title}")
            blocks += (b for rows in tables for side in _side_by_side(rows) for b in _blocks(side))
    return "\n\n".join(blocks)


class _Tally:
    """A cell far to the right stands for thousands, and any number of cells may share one text."""

    cells = characters = 0

    def count(self, cells: int = 0, characters: int = 0) -> None:
        self.cells += cells
        self.characters += characters
        require_short(self.characters)
        if self.cells > MAX_CELLS:
            raise TooLarge(f"The workbook spans more than {MAX_CELLS:,} cells. Split it.")


def _tables(sheet: Any, merged: dict[tuple[int, int], int], tally: _Tally) -> Iterator[list[Row]]:
    """A blank row may be a gap in one table. Another starts only with what looks like a header."""
    rows: list[Row] = []
    reach: dict[int, tuple[int, str]] = {}
    with_numbers: set[int] = set()
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        tally.count(cells=len(cells) or 1)
        filled = {n: cell for n, cell in enumerate(cells, 1) if cell.value is not None}
        texts = {n: text for n, cell in filled.items() if (text := _shown(cell).strip())}
        if not texts:
            continue
        reach = {n: above for n, above in reach.items() if above[0] >= number}
        reach |= {
            n: (merged[number, n], text) for n, text in texts.items() if (number, n) in merged
        }
        texts = {n: text for n, (_, text) in reach.items()} | texts
        tally.count(cells=max(max(texts) - len(cells), 0), characters=sum(map(len, texts.values())))

        numeric = {n for n, cell in filled.items() if not isinstance(cell.value, str)}
        if rows and number > rows[-1].number + 1 and not numeric:
            is_bold = all(cell.font and cell.font.b for cell in filled.values())
            is_elsewhere = max(texts) > len(rows[-1].cells) and max(texts) > len(rows[0].cells)
            if is_bold or is_elsewhere or with_numbers & texts.keys():
                yield rows
                rows, with_numbers = [], set()
        with_numbers |= numeric
        rows.append(Row(number, [texts.get(n, "") for n in range(1, max(texts) + 1)]))
    if rows:
        yield rows


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    """A blank column parts two tables if they start in different rows. Else it is only a gap."""
    used = sorted({n for row in rows for n, cell in enumerate(row.cells) if cell})
    starts = [n for before, n in itertools.pairwise([-2, *used]) if n > before + 1]
    if not 1 < len(starts) <= _MOST_SIDE_BY_SIDE:
        return [rows]
    sides = [
        [Row(number, cells[start:end]) for number, cells in rows if any(cells[start:end])]
        for start, end in zip(starts, [*starts[1:], None], strict=True)
    ]
    tops = {next((r.number for r in side if sum(map(bool, r.cells)) > 1), None) for side in sides}
    return sides if len(tops - {None}) > 1 else [rows]


def _blocks(rows: list[Row]) -> list[str]:
    margin = min(next(n for n, cell in enumerate(row.cells) if cell) for row in rows)
    titles, header, body = table_of([Row(row.number, row.cells[margin:]) for row in rows])
    above = [" ".join(" ".join(row.cells).split()).lstrip("#`~ ") for row in titles]
    return [*above, as_table(header, [row.cells for row in body])]


def _shown(cell: Any) -> str:
    """With what its format adds to the meaning: a percent sign, a currency, leading zeros."""
    value = cell.value
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value.replace(microsecond=0))
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    style = cell.number_format[:255].partition(";")[0]
    if "%" in _LITERAL.sub("", style):
        return f"{value * 100:.13g}%"
    if re.fullmatch("0+", style) and isinstance(value, int):
        return str(value).zfill(len(style))
    units = re.findall(r'\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|(?<!_)([$€£¥₹])', style)
    return f"{value:.15g} {''.join(map(''.join, units)).strip()}"

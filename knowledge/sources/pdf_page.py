"""A PDF's page as Markdown. It holds only letters at positions, so all structure is inferred."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from knowledge.sources.equations import lowered, raised
from knowledge.sources.fonts import is_for_equations, is_monospaced
from knowledge.sources.markup import as_fence, as_table
from knowledge.sources.pdf_tables import Grid

_FIGURE = re.compile(r"\W*+\d[\d\W]*")
# A running title and a page's number.
_MARGIN_LINES = 2


@dataclass(frozen=True)
class Run:
    """Text in one font."""

    text: str
    font: str
    size: float
    x: float
    y: float

    @classmethod
    def of(cls, text: str, page: list[float], own: list[float], font: Any, size: float) -> "Run":
        """From what pypdf tells a visitor: `page` and `own` are matrices."""
        x = own[4] * page[0] + own[5] * page[2] + page[4]
        y = own[4] * page[1] + own[5] * page[3] + page[5]
        size *= math.hypot(*own[2:4]) * math.hypot(*page[2:4])
        return cls(text, str((font or {}).get("/BaseFont", "")), abs(size), x, y)


@dataclass
class _Line:
    letters: list[str] = field(default_factory=list)
    """One for each character of the page's text, with any mark of a power."""
    key: str = ""
    """Its characters without spaces or marks, by which it is found in a table."""
    runs: list[Run] = field(default_factory=list)
    table: str | None = None
    """The whole table on its first line, and empty on its others."""


class Page:
    def __init__(self, text: str, runs: list[Run], before: "Page | None") -> None:
        self.text = text
        self._continued: list[str] = before._last_names if before else []
        self._last_names: list[str] = []
        """The header of a table that reaches the foot of the page."""
        self._lines = _lines_of(text, runs)
        self.has_equations = any(is_for_equations(run.font) and run.text.strip() for run in runs)
        self.has_prose_font = any(line.key and not _is_typewritten(line) for line in self._lines)

    def add_table(self, grid: Grid) -> bool:
        """Whether its cells have names. Columns of prose and wrapped cells are left as text."""
        keys = ["".join("".join(row).split()) for row in grid.rows]
        lines = [line for line in self._lines if line.key]
        for start, first in enumerate(lines):
            is_start = first.key == keys[0] and first.table is None
            found = lines[start : start + len(keys)] if is_start else []
            if grid.is_aligned and [line.key for line in found] == keys:
                rows = list(map(_cells, found, grid.rows))
                names = self._names(rows, found, is_at_top=start <= _MARGIN_LINES)
                for line in found:
                    line.table = ""
                first.table = as_table(names, rows[1:] if names == rows[0] else rows)
                if start + len(keys) >= len(lines) - _MARGIN_LINES:
                    self._last_names = names
                return bool(names) or len(rows[0]) == 2
        return False

    def _names(self, rows: list[list[str]], lines: list[_Line], *, is_at_top: bool) -> list[str]:
        top, below = ({run.font for run in line.runs} for line in lines[:2])
        has_figures = any(_FIGURE.fullmatch(cell) for cell in rows[0])
        is_over_figures = not has_figures and any(
            all(map(_FIGURE.fullmatch, column)) for column in zip(*rows[1:], strict=True)
        )
        if not top & below or is_over_figures:
            return rows[0]
        if is_at_top and len(self._continued) == len(rows[0]):
            return self._continued
        # Two columns are as likely names beside their values.
        return [] if has_figures or len(rows[0]) == 2 else rows[0]

    def blocks(self, *, with_code: bool) -> Iterator[tuple[str, bool]]:
        """Each with whether it is prose."""

        def kind(line: _Line) -> str:
            if line.table is not None:
                return "table"
            return "code" if with_code and _is_typewritten(line) else "prose"

        width = max((len(line.letters) for line in self._lines if kind(line) == "prose"), default=0)
        for name, lines in itertools.groupby(self._lines, kind):
            if name == "table":
                yield "\n\n".join(line.table for line in lines if line.table), False
            elif name == "code":
                yield as_fence(_indented(list(lines))), False
            else:
                yield _reflowed(["".join(line.letters).strip() for line in lines], width), True


def _lines_of(text: str, runs: list[Run]) -> list[_Line]:
    letters, owners = list(text), dict[int, Run]()
    position, before = 0, None
    for run in runs:
        said = run.text.strip()
        start = text.find(said, position, position + len(run.text) + 20) if said else -1
        if start < 0:
            continue
        end = start + len(said)
        is_beside = before is not None and "\n" not in text[position:end]
        if before and is_beside and (marked := _as_power_or_index(run, before)):
            letters[start:end] = [marked, *[""] * (len(said) - 1)]
        else:
            before = run
        owners |= dict.fromkeys(range(start, end), run)
        position = end
    lines = []
    for found in re.finditer(r"^.*$", text, re.MULTILINE):
        inked = (owners[n] for n in range(*found.span()) if n in owners)
        own = [run for run, _ in itertools.groupby(inked)]
        lines.append(_Line(letters[found.start() : found.end()], "".join(found[0].split()), own))
    return lines


def _as_power_or_index(run: Run, before: Run) -> str | None:
    # A run of several lines tells only where its first one is.
    if run.size > 0.85 * before.size or "\n" in before.text.strip() or " " in run.text.strip():
        return None
    rise = (run.y - before.y) / (before.size or 1)
    if 0.15 < rise < 0.7:
        return raised(run.text)
    return lowered(run.text) if -0.5 < rise < -0.08 else None


def _cells(line: _Line, row: list[str]) -> list[str]:
    """The row's cells in the line's own letters, which have their spaces and powers right."""
    letters, cells = iter(line.letters), []
    for cell in row:
        text, left = "", len("".join(cell.split()))
        while left:
            text += (letter := next(letters))
            left -= not letter.isspace()
        cells.append(text.strip())
    return cells


def _is_typewritten(line: _Line) -> bool:
    return bool(line.runs) and all(is_monospaced(run.font) for run in line.runs)


def _indented(lines: list[_Line]) -> str:
    """Indentation is drawn as spaces, or as a move to the right. A letter is 0.6 of its size."""
    margin = min(line.runs[0].x for line in lines)
    steps = (round((line.runs[0].x - margin) / (0.6 * line.runs[0].size or 1)) for line in lines)
    texts = ("".join(line.letters).rstrip() for line in lines)
    return "\n".join(" " * min(step, 40) + text for step, text in zip(steps, texts, strict=True))


def _reflowed(lines: list[str], width: int) -> str:
    """A PDF has lines, not paragraphs. One ends where a line stops well short of the margin."""
    text = []
    for line, following in itertools.zip_longest(lines, lines[1:], fillvalue=""):
        # The longest line may be a footer in small print, beside which all others look short.
        goes_on = following[:1].islower() and not line.endswith((".", "!", "?"))
        text += [line, "\n" if goes_on or len(line) >= 0.75 * width else "\n\n"]
    return "".join(text).strip()

"""The cells of Markdown, CSV and console tables, each with the name that its table gives it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_LINE = re.compile(r"[^\r\n]*\r?\n?")
_RULE = re.compile(r"[\s|+:]*-[\s|+:=-]*")
_CELLS = {
    "|": re.compile(r"(?:^|\|)((?:\\\||[^|])*+)"),
    **{mark: re.compile(rf'(?:^|{mark})( ?"(?:[^"]|"")*+"|[^{mark}]*+)') for mark in ",;\t"},
}
_PADDING = " \t\r\n"
_NAME = re.compile(r"[\w#][\w #./()'-]{0,59}")
_WRAPPED = re.compile(r"""(`+|\*\*|["'])(.+)\1""")
_VALUE_HEADER = re.compile(r"(?i)values?|")
_ASIDE = re.compile(r" ?\([^()]*\)| - value$", re.IGNORECASE)
_SENTENCE = re.compile(r"(?i)(?:^| )(?:the|a|an|in|of|to|for|is|by|see|ask|not|if|from|with) ")


class Field(NamedTuple):
    name: str
    start: int
    end: int


class _Cell(NamedTuple):
    text: str
    start: int

    def named(self, name: str) -> Field:
        return Field(name, self.start, self.start + len(self.text))


def table_cells(text: str) -> Iterator[Field]:
    mark, names = "", list[str]()
    for line, following in pairwise(_LINE.finditer(text)):
        if _RULE.fullmatch(line[0]):
            continue
        row = _cells(line, mark) if mark else []
        if _fits(row, names, mark):
            yield from _named(row, names, mark)
            continue
        mark = max(_CELLS, key=line[0].count)
        row = _cells(line, mark) if mark in line[0] else []
        is_underlined = _RULE.fullmatch(following[0])
        if line[0].startswith("|") and not is_underlined:
            # Rows that were cut from their header.
            names = [""] * len(row)
            yield from _named(row, names, mark)
        elif _is_header(row, line[0], mark):
            names = [_ASIDE.sub("", cell.text[:80]) for cell in row]
        else:
            mark, names = "", []


def _cells(line: re.Match[str], mark: str) -> list[_Cell]:
    cells = []
    for match in _CELLS[mark].finditer(mark + line[0]):
        content = match[1].strip(_PADDING)
        start = line.start() - 1 + match.start(1) + match[1].find(content)
        if len(content) < 1000 and (wrapped := _WRAPPED.fullmatch(content)):
            content, start = wrapped[2], start + wrapped.start(2)
        cells.append(_Cell(content, start))
    return cells


def _is_header(cells: list[_Cell], line: str, mark: str) -> bool:
    if len(cells) < 2 or mark == "|":
        return len(cells) > 1
    # Prose and code have commas too, but also sentences, brackets and indentation.
    names = [cell.text for cell in cells[not cells[0].text :]]
    return (
        not line[0].isspace()
        and all(_NAME.fullmatch(name) and name.count("(") == name.count(")") for name in names)
        and (f"{mark} " not in line or all(name.count(" ") < 2 for name in names))
    )


def _fits(row: list[_Cell], names: list[str], mark: str) -> bool:
    # Spreadsheets leave out a row's last cells when they are empty.
    return len(row) > 1 and (mark == "|" or len(row) <= len(names))


def _named(row: list[_Cell], names: list[str], mark: str) -> Iterator[Field]:
    filled = [(name, cell) for name, cell in zip(names, row, strict=False) if cell.text]
    for name, cell in filled:
        if name and not _SENTENCE.search(cell.text):
            yield cell.named(name)
    # A table of settings names each value in the cell before it.
    for (_, label), (name, cell) in pairwise(filled):
        is_setting = _VALUE_HEADER.fullmatch(name) or (mark == "|" and _has_digit(cell.text))
        if is_setting and (" " not in cell.text or not any(map(str.isalpha, cell.text))):
            yield cell.named(_ASIDE.sub("", label.text[:80]).removesuffix(":"))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))

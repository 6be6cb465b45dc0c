"""HTML as Markdown, with every cell of a table under the right name."""

import itertools
import re
import textwrap
from collections import Counter
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from core.errors import TooLarge
from knowledge.sources.equations import from_mathml, lowered, raised
from knowledge.sources.limits import MAX_HTML_TAGS, require_short

_NOT_CONTENT = "script, style, title, nav, footer, template, noscript, svg, xml, [hidden]"
_NOT_CONTENT += ', [style*="display:none"], [style*="display: none"]'
_EQUATIONS = 'math, .mwe-math-element, .katex, mjx-container, script[type^="math/tex"]'
_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_CELLS = ["td", "th"]
_LONGEST_NAME = 60
_WIDEST_SPAN = 1000
# A start tag, and the elements that it ends where their own end tags are left out.
_ENDS = {name: {"p"} for name in ("p", "div", "pre", "ul", "ol", "dl", "table", *_HEADINGS)}
_ENDS |= {"li": {"p", "li"}} | {name: {"p", "dt", "dd"} for name in ("dt", "dd")}
_ENDS |= {name: {"p", *_CELLS} for name in _CELLS} | {"tr": {"p", "tr", *_CELLS}}
_ENDS |= {"tbody": {"p", "tr", "thead", "tbody", *_CELLS}}


def from_html_pages(pages: list[str]) -> list[str]:
    if sum(html.count("<") - html.count("</") for html in pages) > MAX_HTML_TAGS:
        raise TooLarge(f"The document has more than {MAX_HTML_TAGS:,} elements. Split it.")
    return list(map(_from_html, pages))


def _from_html(html: str) -> str:
    # Word's own list markers are text between two of these, which no parser takes for tags.
    page = _Page(re.sub(r"<!\[(?:if [^\]]{0,80}|endif)\]>", "", html), "html.parser")
    _write_out_equations(page)
    for element in page.select(_NOT_CONTENT):
        element.clear()
    for table in page.find_all("table"):
        if _is_layout(table):
            rows = _rows_of(table)
            for element in (table, *rows, *(cell for row in rows for cell in _cells_of(row))):
                element.name = "div"
    return str(_Converter().convert_soup(page))


def _write_out_equations(page: BeautifulSoup) -> None:
    """Wikipedia, KaTeX and MathJax hide the equation itself, and show a drawing of it."""
    for element in page.select(_EQUATIONS):
        math = element if element.name == "math" else element.find("math")
        text = from_mathml(math) if isinstance(math, Tag) else element.string
        if text:
            element.name, element.attrs, element.string = "span", {}, str(text)


class _Page(BeautifulSoup):
    """Python's parser would nest each `<li>` that has no end tag inside the one before."""

    def handle_starttag(self, name: str, *arguments: Any, **options: Any) -> Tag | None:
        self.endData()
        while self.currentTag is not None and self.currentTag.name in _ENDS.get(name, ()):
            self.popTag()
        return super().handle_starttag(name, *arguments, **options)


class _Converter(MarkdownConverter):
    def __init__(self) -> None:
        super().__init__(
            heading_style="atx",
            strip=["img", "b", "strong", "i", "em", "a", "tr"],
            escape_asterisks=False,
            escape_underscores=False,
            wrap=True,
            wrap_width=None,
        )
        self._texts: dict[int, str] = {}
        self._in_tables = 0
        self._items: Counter[int] = Counter()

    def convert_li(self, item: Tag, text: str, parent_tags: set[str]) -> str:
        """The library counts all items before each, which takes hours on a long list."""
        marker = "- "
        if item.parent is not None and item.parent.name == "ol":
            marker = f"{_number(item.parent, 'start') + self._items[id(item.parent)]}. "
            self._items[id(item.parent)] += 1
        indented = textwrap.indent(text.strip(), " " * len(marker)).lstrip()
        return f"{marker}{indented}\n" if indented else "\n"

    def convert_sup(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        is_footnote = text.strip().startswith("[") or "a" in parent_tags or element.find("a")
        mark = f"[{text.strip(' []')}]" if is_footnote else raised(text)
        return text.replace(text.strip(), mark, 1) if text.strip() else text

    def convert_sub(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return text.replace(text.strip(), lowered(text), 1)

    def convert_input(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        # With a role, it is a button that opens a menu.
        if str(element.get("type")).lower() not in ("checkbox", "radio") or element.get("role"):
            return ""
        return "[x] " if element.has_attr("checked") else "[ ] "

    def convert_br(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return ("\n" if "pre" in parent_tags or "_inline" not in parent_tags else " ") + text

    def convert_hr(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        """Hyphens at the top of a page could be taken for front matter."""
        return "\n\n***\n\n"

    def convert_hN(self, level: int, element: Tag, text: str, parent_tags: set[str]) -> str:
        if "_inline" in parent_tags:
            return f" {text} "
        return f"\n\n{'#' * min(level, 6)} {' '.join(text.split())}\n\n"

    def convert_pre(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        if "_inline" in parent_tags:
            # A cell has one line, on which two commands must not become one.
            return "".join(f" `{line.strip()}` " for line in text.split("\n") if line.strip())
        return f"\n\n{as_fence(text)}\n\n" if text.strip() else ""

    def convert_td(self, cell: Tag, text: str, parent_tags: set[str]) -> str:
        if cell.parent is None or cell.parent.name != "tr" or "table" not in parent_tags:
            return f" {text} "
        self._texts[id(cell)] = text.strip()
        return ""

    convert_th = convert_td

    def convert_table(self, table: Tag, caption: str, parent_tags: set[str]) -> str:
        rows = [cells for row in _rows_of(table) if (cells := _cells_of(row))]
        grid = self._grid(rows)
        depth = _header_depth(rows, grid)
        # "Latency" above "Mean" and "Worst" is part of both names.
        columns = itertools.zip_longest(*grid[:depth], fillvalue="")
        names = [" ".join(dict.fromkeys(column)) for column in columns]
        return f"\n\n{caption.strip()}\n\n{as_table(names, grid[depth:])}\n\n"

    def _grid(self, rows: list[list[Tag]]) -> list[list[str]]:
        """A merged cell is repeated in each row that it reaches into."""
        grid: list[list[str]] = []
        reach: dict[int, int] = {}

        def add(text: str) -> None:
            self._in_tables += len(text) + 1
            require_short(self._in_tables)
            grid[-1].append(text)

        def add_from_above() -> None:
            while reach.get(len(grid[-1]), 0) >= len(grid) and len(grid[-2]) > len(grid[-1]):
                add(grid[-2][len(grid[-1])])

        for cells in rows:
            grid.append([])
            for cell in cells:
                add_from_above()
                for place in range(_span(cell, "colspan")):
                    reach[len(grid[-1])] = len(grid) + _span(cell, "rowspan") - 1
                    is_repeated = cell.name == "th" and len(cells) > 1
                    add(self._texts.get(id(cell), "") if is_repeated or not place else "")
            add_from_above()
        return grid


def _rows_of(table: Tag) -> list[Tag]:
    rows, inner = [], list(table.children)[::-1]
    while inner:
        if isinstance(element := inner.pop(), Tag):
            if element.name == "tr":
                rows.append(element)
            elif element.name != "table":
                inner += list(element.children)[::-1]
    return rows


def _cells_of(row: Tag) -> list[Tag]:
    return list(row.find_all(_CELLS, recursive=False))


def _span(cell: Tag, name: str) -> int:
    return min(max(_number(cell, name), 1), _WIDEST_SPAN)


def _number(element: Tag, attribute: str) -> int:
    given = str(element.get(attribute, ""))[:8]
    return int(given) if given.isdecimal() else 1


def _is_layout(table: Tag) -> bool:
    """A box around a note, or a frame around a page."""
    has_columns = any(len(_cells_of(row)) > 1 for row in _rows_of(table))
    return not has_columns or table.find("table") is not None


def _header_depth(rows: list[list[Tag]], grid: list[list[str]]) -> int:
    if not rows or not _is_header(rows, grid[0]):
        return 0
    is_grouped = any(_span(cell, "colspan") > 1 for cell in rows[0])
    return 2 if is_grouped and rows[2:] and all(cell.name == "th" for cell in rows[1]) else 1


def _is_bold(cells: list[Tag]) -> bool:
    return all(cell.find(["b", "strong"]) for cell in cells)


def _is_header(rows: list[list[Tag]], texts: list[str]) -> bool:
    """Word seldom marks one. Two unmarked columns are as likely names beside their values."""
    cells = rows[0]
    kinds = {cell.name for cell in cells}
    if kinds == {"td"}:
        stands_out = len(cells) == 2 and _is_bold(cells) and not _is_bold(rows[-1])
        return (len(cells) > 2 or stands_out) and max(map(len, texts)) <= _LONGEST_NAME
    is_corner_empty = not texts[0] and cells[-1].name == "th"
    return len(cells) > 1 and (kinds == {"th"} or is_corner_empty)


def as_fence(code: str, info: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    code = code.strip("\n\ufeff").rstrip()
    return f"{fence}{info}\n{code}\n{fence}"


def as_table(names: list[str], rows: list[list[str]]) -> str:
    width = max(map(len, [names, *rows]))
    lines = [names + [""] * (width - len(names)), ["-"] * width, *rows]
    escaped = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"|{' |'.join(line)} |" for line in escaped) if width else ""

"""Cuts Markdown along its own structure into statements that can be understood alone."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.tree import SyntaxTreeNode
from semantic_text_splitter import TextSplitter

from core.errors import TooLarge
from knowledge.sources import front_matter
from knowledge.sources.markup import as_fence
from memory.jobs.quoted_facts import says_something
from memory.writing.chunking import sections

_LONGEST_PROSE = 600
_LONGEST_CODE = 1500
_LONGEST_CONTEXT = 150
_TITLE = re.compile(r"(?m)^title: +(?![|>{])(.{1,100})$")
_HAS_A_TITLE = re.compile(r"\s*# ")


def _require_proportion(state: StateBlock | StateCore) -> None:
    """The parser fills up short rows, so a few lines of table can become 65,000 cells."""
    if len(state.tokens) > 3 * len(state.src) + 30_000:
        raise TooLarge("The document has tables with far more columns than their rows fill.")


def _before_block(state: StateBlock, *_: object) -> bool:
    _require_proportion(state)
    return False


# An indented line is far more often a quoted or typed paragraph than code.
_parser = MarkdownIt("commonmark", {"html": False}).enable("table")
_parser.disable(["code", "inline", "reference"])
_parser.block.ruler.before("table", "proportion", _before_block)
_parser.core.ruler.push("proportion", _require_proportion)
_prose_splitter = TextSplitter(_LONGEST_PROSE)
_code_splitter = TextSplitter(_LONGEST_CODE, trim=False)


@dataclass
class Section:
    headings: list[str]
    page: int | None
    statements: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return " > ".join(self.headings)[-_LONGEST_CONTEXT:]

    @property
    def context(self) -> str:
        """What each of its statements starts with, once it is a fact."""
        return f"{self.title}: " if self.title else ""


def outline(pages: list[str], *, numbered: bool, plain: bool) -> list[Section]:
    found: list[Section] = []
    headings: dict[int, str] = {}
    for number, text in enumerate(pages, start=1):
        page = number if numbered else None
        title, text = ("", _with_paragraphs(text)) if plain else _without_front_matter(text)
        # A page of a manual may have only headings such as "Description" below it.
        headings |= {0: title} if title and not _HAS_A_TITLE.match(text) else {}
        found.append(Section(list(headings.values()), page))
        lead = ""
        nodes = SyntaxTreeNode(_parser.parse(text)).children
        for node, following in itertools.zip_longest(nodes, nodes[1:]):
            if node.type == "heading":
                level = int(node.tag[1])
                headings = {n: h for n, h in headings.items() if n < level}
                is_title = _is_title(node, following)
                headings |= {level: _text(node)} if is_title else {}
                said = [] if is_title else _statements(node, "")
                found.append(Section(list(headings.values()), page, said))
            elif lead and node.type not in ("paragraph", "hr"):
                found[-1].statements[-1:] = _statements(node, f"{lead} ") or [lead]
            else:
                found[-1].statements += _statements(node, "")
            # "To restart:" says nothing alone, and what follows it says little without it.
            text = _text(node) if node.type == "paragraph" else ""
            lead = text if text.endswith((":", "：")) and len(text) <= _LONGEST_CONTEXT else ""
    for section in found:
        section.statements = _worthwhile(section)
    return [section for section in found if section.statements]


def _without_front_matter(text: str) -> tuple[str, str]:
    """The title that it gives, and the rest."""
    block, rest = front_matter.parted(text)
    if not front_matter.is_well_formed(block):
        return "", text
    found = _TITLE.search(block)
    return (found[1].strip().strip("\"'") if found else ""), rest


def _is_title(heading: SyntaxTreeNode, following: SyntaxTreeNode | None) -> bool:
    """One with nothing under it, as in an outline, is a statement. So is a very long one."""
    if following is None or (following.type == "heading" and following.tag <= heading.tag):
        return False
    return len(_text(heading)) <= _LONGEST_CONTEXT


def _worthwhile(section: Section) -> list[str]:
    """Lines such as "Owner: Dana" say too little alone, so they join one another or a neighbour."""

    def is_enough(text: str) -> bool:
        return says_something(f"{section.title}: {text}")

    kept: list[str] = []
    spare: list[str] = []
    for stands_alone, run in itertools.groupby(section.statements, is_enough):
        if stands_alone:
            first, *rest = run
            kept += ["\n".join([*spare, first]), *rest]
            spare = []
        else:
            # Not page numbers and rules.
            lines = dict.fromkeys(text for text in run if any(map(str.isalpha, text)))
            parts = _split("\n".join(lines))
            spare = [parts.pop()] if parts and not is_enough(parts[-1]) else []
            kept += parts
    if kept:
        return [*kept[:-1], "\n".join([kept[-1], *spare])]
    # Under a heading of their own, a few words are all that there is to say.
    return spare if section.title else []


def _with_paragraphs(text: str) -> str:
    """Word and Notepad end a paragraph with one line break. Wrapped text breaks in mid-sentence."""
    return re.sub(r"(?<=[.!?。])\n(?=[^\sa-z])", "\n\n", text)


def _statements(node: SyntaxTreeNode, lead: str) -> list[str]:
    if node.type == "fence":
        info, code = node.info, node.content
        if len(info) > _LONGEST_CONTEXT:
            info, code = "", f"{info}\n{code}"
        fenced = (as_fence(part, info) for part in _split_code(code))
        return [f"{lead.strip()}\n{code}".strip() for code in fenced]
    if node.type == "table":
        texts = list(_rows(node))
    elif node.type.endswith("_list"):
        texts = _items(node)
    else:
        texts = [_text(node)]
    return [lead + part for text in texts for part in _split(text)]


def _items(node: SyntaxTreeNode) -> list[str]:
    items = [_text(item) for item in node.children]
    # Steps belong together, and so do items that are too short to mean anything alone.
    if node.type == "ordered_list":
        first = int(node.attrs.get("start", 1))
        return ["\n".join(f"{number}. {item}" for number, item in enumerate(items, first))]
    return items if all(map(says_something, items)) else ["; ".join(items)]


def _rows(table: SyntaxTreeNode) -> Iterator[str]:
    names, *rows = (
        [_text(cell) for cell in row.children] for part in table.children for row in part.children
    )
    if not rows or not any(names):
        # Nothing says what the columns are, so the rows must explain one another.
        lines = ([cell for cell in row if cell] for row in [names, *rows])
        yield "\n".join((": " if len(line) == 2 else "; ").join(line) for line in lines if line)
        return
    for row in rows:
        cells = zip(names, row, strict=False)
        yield "; ".join(f"{name[:60]}: {cell}" if name else cell for name, cell in cells if cell)


def _text(node: SyntaxTreeNode) -> str:
    """A line for each block inside it. Code keeps its own, or two commands would become one."""
    return "\n".join(
        f"```\n{each.content}```" if each.type == "fence" else " ".join(each.content.split())
        for each in node.walk()
        if each.type in ("inline", "fence")
    )


def _split_code(code: str) -> list[str]:
    """Each part keeps the indentation of its first line."""
    parts = (part for section in sections(code) for part in _code_splitter.chunks(section))
    return [part for part in parts if part.strip()]


def _split(text: str) -> list[str]:
    return [part for section in sections(text) for part in _prose_splitter.chunks(section)]

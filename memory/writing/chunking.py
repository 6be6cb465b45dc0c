"""Long content is kept whole, and searched through child memories that each hold a part."""

from collections.abc import Iterator, Sequence

from semantic_text_splitter import MarkdownSplitter, TextSplitter

from memory.indexing.keywords import KeywordChanges
from memory.models import Memory
from memory.writing.framed_blocks import Block, blocks_in

CHUNK_ABOVE = 2000

_LONGEST = 1000
_LONGEST_LEAD = 200
_OVERLAP = 60
_SECTION = 12_000
_BREAKS = ("\n#", "\n\n", "\n", ". ", "。", " ")

# About what the embedder reads at once. The overlap keeps a name whole where prose has no break.
_splitter = MarkdownSplitter(_LONGEST, overlap=_OVERLAP)

_OWN_TO_A_CHUNK = {"content", "content_digest", "data", "masked_values"}
INHERITED = [name for name in Memory().state() if name not in _OWN_TO_A_CHUNK]
INHERITED += ["agent_trust", "run_id", "workspace", "collection", "hold", "withdrawn_by_id"]
INHERITED += ["source_fleets", "user_key"]


def split(content: str) -> list[str]:
    """The passages to search by, cut at headings, paragraphs or sentences where it can be."""
    if len(content) <= CHUNK_ABOVE:
        return [content]
    parts: list[str] = []
    start = 0
    for block in blocks_in(content):
        if block.end - block.start > _LONGEST:
            before = _split_prose(content[start : block.start])
            # A heading, or "Run this:", says nothing alone.
            lead = f"{before.pop()}\n\n" if before and len(before[-1]) <= _LONGEST_LEAD else ""
            parts += [*before, *_split_block(block, lead)]
            start = block.end
        elif block.end - start > _SECTION // 2:
            # Any later, `sections` could cut through the block.
            parts += _split_prose(content[start : block.start])
            start = block.start
    parts += _split_prose(content[start:])
    return parts if len(parts) > 1 else [content]


def _split_prose(text: str) -> list[str]:
    return [part for section in sections(text) for part in _splitter.chunks(section)]


def _split_block(block: Block, lead: str) -> list[str]:
    """Between lines, with the table's header or the code's fences around each part."""
    room = max(_LONGEST - len(lead + block.head + block.tail), _LONGEST // 2)
    long_lines = TextSplitter(room, overlap=_OVERLAP)
    bodies: list[str] = []
    for line in block.body.splitlines(keepends=True):
        if len(line) > room:
            bodies += [part for section in sections(line) for part in long_lines.chunks(section)]
            bodies.append("")
        elif bodies and len(bodies[-1] + line) <= room:
            bodies[-1] += line
        else:
            bodies.append(line)
    parts = [block.head + body.rstrip() + block.tail for body in bodies if body.strip()]
    first, *rest = parts or [block.head + block.tail]
    return [lead + first, *rest]


def sections(content: str) -> Iterator[str]:
    """The splitter's time is quadratic where text has no breaks, so it gets a little at once."""
    start = 0
    while len(content) - start > _SECTION:
        end = start + _SECTION
        breaks = (content.rfind(mark, start + _SECTION // 2, end) for mark in _BREAKS)
        cut = next((position + 1 for position in breaks if position >= 0), None)
        yield content[start : cut or end]
        start = cut or end - _OVERLAP
    yield content[start:]


def make_chunks(parent: Memory, passages: Sequence[str]) -> list[Memory]:
    """Unsaved chunks, or none if the memory is its own only passage."""
    chunks = [make_chunk(parent, passage) for passage in passages] if len(passages) > 1 else []
    parent.child_count = len(chunks)
    return chunks


def make_chunk(parent: Memory, content: str, quote: str | None = None) -> Memory:
    chunk = Memory(
        parent=parent,
        content=content,
        quote=quote,
        created_at=parent.created_at,
        agent_id=parent.agent_id,
        fleet_id=parent.fleet_id,
        said_at=parent.said_at,
        utc_offset=parent.utc_offset,
    )
    inherit(parent, [chunk])
    return chunk


def inherit(parent: Memory, chunks: Sequence[Memory]) -> None:
    """Chunks repeat their parent's state, so that every rule and filter holds for them alike."""
    for chunk in chunks:
        for name in INHERITED:
            setattr(chunk, name, getattr(parent, name))


def index_keywords(keywords: KeywordChanges, parent: Memory, chunks: Sequence[Memory]) -> None:
    # Labels are indexed once, or they would bring up every chunk.
    for position, passage in enumerate(chunks or [parent]):
        keywords.add(passage, with_labels=position == 0)

"""Requests that go past the limits which a schema cannot state, and small ones that blow up."""

import base64
import copy
import io
import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import openpyxl
import pptx

MIB = 1024 * 1024
NO_ID = "00000000-0000-0000-0000-000000000000"
_SKILL = b"---\nname: big\ndescription: Big.\n---\nText\n"


@dataclass(frozen=True)
class Probe:
    path: str
    body: bytes
    method: str = "POST"


@dataclass(frozen=True)
class Limit:
    name: str
    """Its row in docs/reference/limits.md."""
    most: int
    far: int
    of_size: Callable[[int], Probe]


def post(route: str, **body: Any) -> Probe:
    return Probe(f"/api/v1{route}", json.dumps(body, separators=(",", ":")).encode())


def _raw(route: str, body: str) -> Probe:
    return Probe(f"/api/v1{route}", body.encode())


def _tool(arguments: str) -> Probe:
    call = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"caura_write",'
    return Probe("/mcp", f'{call}"arguments":{arguments}}}}}'.encode())


def _upload(route: str, data: bytes, **fields: str) -> Probe:
    return post(route, file=base64.b64encode(data).decode(), **fields)


def _document(data: bytes) -> Probe:
    return _upload("/ingest/preview", data)


def _zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def _skill(files: dict[str, bytes]) -> Probe:
    return _upload("/skills/import", _zipped({"SKILL.md": _SKILL} | files))


def _docx(body: bytes, start: bytes = b"") -> Probe:
    namespace = b"http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    xml = b'<w:document xmlns:w="%s"><w:body>%s</w:body></w:document>' % (namespace, body)
    return _document(_zipped({"word/document.xml": start + xml}))


def _xlsx(rows: int, column: int = 1, text: str = "x") -> Probe:
    """One cell in each row. The cells to its left are empty, and count too."""
    book = openpyxl.Workbook()
    for row in range(1, rows + 1):
        book.worksheets[0].cell(row, column, text)
    book.save(file := io.BytesIO())
    return _document(file.getvalue())


def _pptx(slides: int) -> Probe:
    """They are counted before any is read, so one slide can stand for all."""
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0])
    (listed,) = deck.slides.element
    deck.slides.element.extend(copy.copy(listed) for _ in range(slides - 1))
    deck.save(file := io.BytesIO())
    return _document(file.getvalue())


def _pdf(pages: int, content: bytes = b"") -> Probe:
    """Every page draws the same content."""
    packed = zlib.compress(content)
    kids = b" ".join(b"%d 0 R" % (4 + page) for page in range(pages))
    page = b"<</Type/Page/Parent 2 0 R/Contents 3 0 R/Resources<</Font<</F<</Subtype/Type1>>>>>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (pages, kids),
        b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(packed), packed),
        *[page] * pages,
    ]
    file, table = bytearray(b"%PDF-1.4\n"), bytearray(b"0000000000 65535 f \n")
    for number, body in enumerate(objects, start=1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    end = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (size, len(file))
    return _document(bytes(file + b"xref\n0 %d\n" % size + table + end))


def _texts(characters: int) -> list[dict[str, str]]:
    return [{"content": "x" * min(100_000, characters - n)} for n in range(0, characters, 100_000)]


def _zeros(size: int) -> dict[str, list[int]]:
    return {"a": [0] * (size // 3)}


def _turn(**fields: Any) -> Probe:
    said = {"session_id": "s", "turn_id": "t", "turns": [{"content": "x"}]}
    return post("/memory/turn-finalized", **said | fields)


def _nested(depth: int) -> str:
    return '{"content":"x","metadata":' + '{"a":' * depth + "1" + "}" * (depth + 1)


def _unknown_fields() -> str:
    return "{" + ",".join(f'"{n:x}":0' for n in range(400_000)) + "}"


_FULL = 4_000_000
_LAUGHS = b'<!DOCTYPE d [<!ENTITY a "%s"><!ENTITY b "%s">]>' % (b"<w:p/>" * 1000, b"&a;" * 1000)

LIMITS = [
    Limit("Request body", 4 * MIB, 40 * MIB, lambda n: _raw("/memories", " " * n)),
    Limit("Request body", 4 * MIB, 4 * MIB + 999, lambda n: _tool(" " * n)),
    Limit("Content", 200_000, _FULL, lambda n: post("/memories", content="x" * n)),
    Limit("Content", 200_000, _FULL, lambda n: _tool(json.dumps({"content": "x" * n}))),
    Limit("Query", 5000, _FULL, lambda n: post("/search", query="x" * n)),
    Limit("Hits", 200, 10**400, lambda n: post("/search", query="x", top_k=n)),
    Limit(
        "Metadata", 32_768, 5 * MIB, lambda n: post("/memories", content="x", metadata=_zeros(n))
    ),
    Limit("Nesting", 16, 900, lambda n: _raw("/memories", _nested(n))),
    Limit("Bulk write", 100, 10**6, lambda n: post("/memories/bulk", items=[{}] * n)),
    Limit("Bulk write", 10**6, _FULL, lambda n: post("/memories/bulk", items=_texts(n))),
    Limit("Bulk delete", 1000, 10**5, lambda n: post("/memories/bulk-delete", ids=[NO_ID] * n)),
    Limit("Page", 500, 10**400, lambda n: Probe(f"/api/v1/memories?limit={n}", b"", "GET")),
    Limit(
        "Document data",
        200_000,
        5 * MIB,
        lambda n: post("/documents", collection="c", doc_id="d", data=_zeros(n)),
    ),
    Limit("Turn", 256 * 1024, 5 * MIB, lambda n: _turn(traces=_zeros(2 * n if n < MIB else n))),
    Limit("Ingested file", 3 * MIB, _FULL, lambda n: post("/ingest/preview", content="x" * n)),
    Limit("Ingested file", 500_000, 3 * MIB, lambda n: post("/ingest/preview", content="x" * n)),
    Limit(
        "Ingested file", 5000, 20_000, lambda n: post("/ingest/preview", content="- a b c d\n" * n)
    ),
    Limit("Ingested file", 20_000, 125_000, lambda n: post("/ingest/preview", content="- a\n" * n)),
    Limit("Ingest commit", 1_500_000, _FULL, lambda n: post("/ingest/commit", facts=_texts(n))),
    Limit("HTML", 50_000, 10**6, lambda n: post("/ingest/preview", content="<p>" * n)),
    Limit("Word, Excel, PowerPoint", 30 * MIB, 200 * MIB, lambda n: _docx(b" " * n)),
    Limit("Word, Excel, PowerPoint", 400_000, 5 * 10**6, lambda n: _docx(b"<w:p/>" * n)),
    Limit("Excel", 2_000_000, 10**8, lambda n: _xlsx(n // 16_000 + 1, 16_000)),
    Limit("PowerPoint", 500, 20_000, _pptx),
    Limit("PDF", 500, 10_000, _pdf),
    Limit("PDF", 4 * MIB, 200 * MIB, lambda n: _pdf(1, b" " * n)),
    Limit("Skill", 500, 20_000, lambda n: _skill({f"{i}": b"" for i in range(n - 1)})),
    Limit("Skill", 8 * MIB, 200 * MIB, lambda n: _skill({"data": bytes(n)})),
]

BOMBS: dict[str, Callable[[], Probe]] = {
    "JSON nested 4 million deep": lambda: _raw("/memories", "[" * _FULL),
    "a million empty objects": lambda: _raw("/memories", "[" + "{}," * 1_300_000 + "{}]"),
    "a number of 4 million digits": lambda: _raw("/search", '{"top_k":' + "9" * _FULL + "}"),
    "400,000 unknown fields": lambda: _raw("/memories", _unknown_fields()),
    "4 million unknown types": lambda: post("/search", query="x", exclude_memory_types="," * _FULL),
    "2 million wrong ids": lambda: post("/memories/bulk-delete", ids=[0] * 1_900_000),
    "MCP nested 500,000 deep": lambda: _tool(_nested(500_000)),
    "MCP with 400,000 unknown arguments": lambda: _tool(_unknown_fields()),
    "MCP with a number of 4 million digits": lambda: _tool('{"weight":' + "9" * _FULL + "}"),
    "HTML nested 40,000 deep": lambda: post("/ingest/preview", content="<div>" * 40_000),
    "Word with nested entities": lambda: _docx(b"&b;" * 1000, _LAUGHS),
    "Excel with one long text in many cells": lambda: _xlsx(1000, text="x" * 30_000),
    "PDF of 2 million operators": lambda: _pdf(1, b"q\n" * 2_000_000),
    "PDF of 500 pages of 4 MB": lambda: _pdf(500, b"%" + b"x" * _FULL + b"\n"),
}

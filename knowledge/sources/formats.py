"""A file or a page, whatever its format, as Markdown."""

import csv
import io
import itertools
import re
import time
import unicodedata
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from core.errors import Invalid, TooLarge
from knowledge.sources.limits import (
    MAX_BYTES,
    MAX_LINES,
    MAX_PAGES,
    MAX_PDF_STREAM_BYTES,
    MAX_PDF_TOKENS,
    MAX_UNPACKED_BYTES,
    require_short,
)
from knowledge.sources.zip_limits import unpacked

Format = Literal["markdown", "text", "csv", "html", "pdf", "docx"]

_PDF_SECONDS = 20
_PDF_BOUNDS = {"stream_parsing_work_maximum_count": MAX_PDF_TOKENS} | {
    f"{packing}_maximum_output_length": MAX_PDF_STREAM_BYTES
    for packing in ("zlib", "lzw", "run_length", "brotli", "jbig2", "array_based_stream")
}

_BY_SUFFIX: dict[str, Format] = {".md": "markdown", ".markdown": "markdown"}
_BY_SUFFIX |= {".html": "html", ".htm": "html", ".csv": "csv", ".tsv": "csv"}
_BY_MEDIA_TYPE: dict[str, Format] = {"text/markdown": "markdown", "text/html": "html"}
_BY_MEDIA_TYPE |= {"text/csv": "csv"}
_UNREAD = {b"{\\rtf": "RTF", b"\xd0\xcf\x11\xe0": "the old Word format"}
_HTML_START = re.compile(
    r"\s*(<\?xml.*?>\s*|<!--.*?-->\s*)?<(!doctype html|html|body|div|p|h\d)\b", re.I | re.S
)
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1a\ud800-\udfff]")
_TYPOGRAPHY = str.maketrans(
    {"\ufeff": None, "\xad": None, "\xa0": " ", "\u202f": " ", "\x0b": "\n", "\x0c": "\n\n"}
    | {"\x1e": "-", "\x1f": None}  # Word's own hyphens: one never breaks, one is only optional.
    | {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
)
_BULLET = re.compile(r"^([ \t]*)[•·▪◦§\uf0b7\uf0a7][ \t]+|^([ \t]*)o\t", re.MULTILINE)
_WORD_NUMBER = re.compile(r"^([ \t]*\d+[.)])\t", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    data: bytes | str
    name: str = ""
    media_type: str = ""
    encoding: str | None = None


@dataclass(frozen=True)
class Document:
    format: Format
    pages: list[str]
    """One, unless it is a PDF."""
    assumed_encoding: str | None = None
    """Set if it is not Unicode, and no encoding that fits it was named."""


def read(source: Source, format: Format | None) -> Document:
    data = source.data
    if len(data if isinstance(data, bytes) else data.encode()) > MAX_BYTES:
        raise TooLarge(f"The document is larger than {MAX_BYTES:,} bytes.")
    if isinstance(data, str):
        if format in ("pdf", "docx") or data.startswith("%PDF-"):
            raise _unreadable("A PDF or Word file is not text: send it as `file`")
        return _of_text(data, format or _text_format(source, data))
    if format == "pdf" or data[:1024].lstrip().startswith(b"%PDF-"):
        return _checked(Document("pdf", _pdf_pages(data)))
    if format == "docx" or data.startswith(b"PK\x03\x04"):
        return _checked(Document("docx", [_as_markdown(_docx_as_html(data), "html")]))
    if unread := next((name for start, name in _UNREAD.items() if data.startswith(start)), None):
        raise _unreadable(f"It is {unread}. Save it as .docx, PDF, HTML or text")

    from bs4 import UnicodeDammit

    format = format or _text_format(source, data[:1000].decode("ascii", "ignore").replace("\0", ""))
    # Notepad and Word save as UTF-8 or UTF-16 with a mark, or else in the Windows code page.
    decoded = UnicodeDammit(
        data,
        known_definite_encodings=[source.encoding] if source.encoding else [],
        user_encodings=["utf-8"] if format == "html" else ["utf-8", "windows-1252"],
        is_html=format == "html",
    )
    encoding = decoded.original_encoding or ""
    named = (source.encoding, decoded.declared_html_encoding)
    is_known = encoding in named or encoding.startswith("utf")
    return _of_text(decoded.unicode_markup or "", format, None if is_known else encoding)


def _text_format(source: Source, text: str) -> Format:
    suffix = PurePosixPath(source.name).suffix.lower()
    named = _BY_MEDIA_TYPE.get(source.media_type) or _BY_SUFFIX.get(suffix)
    if named is None and _HTML_START.match(text[:1000].lstrip("\ufeff")):
        return "html"
    return named or ("text" if suffix == ".txt" else "markdown")


def _of_text(text: str, format: Format, assumed_encoding: str | None = None) -> Document:
    if _CONTROLS.search(text.rstrip("\x1a")):
        raise _unreadable("It is not text, or is UTF-16 with no byte order mark: give `encoding`")
    return _checked(Document(format, [_as_markdown(text, format)], assumed_encoding))


def _checked(document: Document) -> Document:
    pages = [_tidied(page) for page in document.pages]
    require_short(sum(map(len, pages)))
    if sum(bool(line.strip()) for page in pages for line in page.split("\n")) > MAX_LINES:
        raise TooLarge(f"The document has more than {MAX_LINES:,} lines. Split it.")
    if not any(page.strip() for page in pages):
        scanned = ". A scanned PDF needs OCR first" if document.format == "pdf" else ""
        raise _unreadable(f"It holds no text{scanned}")
    return Document(document.format, pages, document.assumed_encoding)


def _tidied(text: str) -> str:
    text = _CONTROLS.sub("", re.sub("\r\n?", "\n", text)).translate(_TYPOGRAPHY)
    text = _WORD_NUMBER.sub(r"\1 ", _BULLET.sub(r"\1\2- ", text))
    return unicodedata.normalize("NFC", text).strip("\n")


def _as_markdown(text: str, format: Format) -> str:
    from knowledge.sources import markup

    try:
        return {"html": markup.from_html, "csv": markup.from_csv}.get(format, str)(text)
    except RecursionError:
        raise _unreadable("Its HTML is nested too deeply") from None
    except csv.Error:
        raise _unreadable("A cell is too long, or a quotation mark is never closed") from None


def _docx_as_html(data: bytes) -> str:
    import mammoth

    try:
        return str(mammoth.convert_to_html(unpacked(data), convert_image=lambda _: []).value)
    except TooLarge:
        raise
    except Exception:  # A damaged file fails in whichever library first trips over it.
        raise _unreadable("It is an archive, but not a readable .docx") from None


def _pdf_pages(data: bytes) -> list[str]:
    import pypdf

    deadline = time.monotonic() + _PDF_SECONDS

    def keep_time(*_: object) -> None:
        if time.monotonic() > deadline:
            raise TooLarge(f"The PDF takes more than {_PDF_SECONDS} s to read. Split it.")

    pages: list[str] = []
    drawn = 0
    try:
        with pypdf.apply_configuration(None, **_PDF_BOUNDS):
            reader = pypdf.PdfReader(io.BytesIO(data))
            if len(reader.pages) > MAX_PAGES:
                raise TooLarge(f"The PDF has more than {MAX_PAGES} pages.")
            for page in reader.pages:
                contents = page.get_contents()
                drawn += 0 if contents is None else len(contents.get_data())
                if drawn > MAX_UNPACKED_BYTES:
                    raise TooLarge(f"The PDF unpacks to more than {MAX_UNPACKED_BYTES:,} bytes.")
            for page in reader.pages:
                keep_time()
                pages.append(_reflowed(page.extract_text(visitor_operand_before=keep_time)))
                require_short(sum(map(len, pages)))
    except TooLarge:
        raise
    except pypdf.errors.LimitReachedError:
        raise TooLarge(
            f"A part of the PDF unpacks to more than {MAX_PDF_STREAM_BYTES:,} bytes or "
            f"{MAX_PDF_TOKENS:,} drawing steps, or is nested too deeply."
        ) from None
    except pypdf.errors.FileNotDecryptedError:
        raise _unreadable("The PDF needs a password") from None
    except Exception:
        raise _unreadable("The PDF is damaged") from None
    return pages


def _reflowed(page: str) -> str:
    """A PDF has lines, not paragraphs. One ends where a line stops well short of the margin."""
    lines = [line.strip() for line in page.splitlines()]
    width = max(map(len, lines), default=0)
    text = ""
    for line, following in itertools.zip_longest(lines, lines[1:], fillvalue=""):
        # The longest line may be a footer in small print, beside which all others look short.
        goes_on = following[:1].islower() and not line.endswith((".", "!", "?"))
        if goes_on and re.search(r"\w[-\xad]$", line[-2:]):
            text += line
        else:
            text += line + ("\n" if goes_on or len(line) >= 0.75 * width else "\n\n")
    return text


def _unreadable(why: str) -> Invalid:
    return Invalid.field(None, f"The document cannot be read. {why}")

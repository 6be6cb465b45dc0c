"""A file or a page, whatever its format, as Markdown.

markitdown 0.1.10 was compared on 158 public files, and does not replace these readers. It gave
"106" for a power, no fences for Word's code, cells under the wrong column below a merged one,
"Unnamed: 1" and "NaN" for a sheet with a title, and tables for a PDF's columns of prose.
"""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from core.errors import Invalid, TooLarge
from fleetlore_common.sources import MAX_BYTES
from knowledge.sources.decoding import decode
from knowledge.sources.delimited import read_table
from knowledge.sources.limits import MAX_LINES, require_short
from knowledge.sources.losses import Loss, Losses
from knowledge.sources.unreadable import Unreadable
from knowledge.sources.zip_limits import unpacked

# Each format's reader is imported when it is needed, since together they take long to load.
Format = Literal["markdown", "text", "csv", "html", "pdf", "docx", "xlsx", "pptx"]

_BY_SUFFIX: dict[str, Format] = {".md": "markdown", ".markdown": "markdown"}
_BY_SUFFIX |= {".html": "html", ".htm": "html", ".csv": "csv", ".tsv": "csv"}
_NO_TEXT = {".pdf", ".docx", ".xlsx", ".pptx"}

_BY_FOLDER: dict[str, Format] = {"word": "docx", "xl": "xlsx", "ppt": "pptx"}
_PICTURES = re.compile(r"(word|xl)/(media|charts|diagrams|embeddings)/.")
_BY_MEDIA_TYPE: dict[str, Format] = {"text/markdown": "markdown", "text/html": "html"}
_BY_MEDIA_TYPE |= {"text/csv": "csv"}
_UNREAD = {b"{\\rtf": "RTF", b"\xd0\xcf\x11\xe0": "an old or encrypted Office file"}
_HTML_START = re.compile(
    r"\s*(<\?xml.*?>\s*|<!--.*?-->\s*)?<(!doctype html|html|body|div|p|h\d)\b", re.I | re.S
)
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1a\ud800-\udfff]")
_TYPOGRAPHY = str.maketrans(
    {"\ufeff": None, "\xad": None, "\xa0": " ", "\u202f": " ", "\x0b": "\n", "\x0c": "\n\n"}
    | {"\x1e": "-", "\x1f": None}  # Word's own hyphens: one never breaks, one is only optional.
    | {"\uf0fe": "☑", "\uf0fd": "☒", "\uf0a8": "☐"}  # The font Wingdings has its own codes.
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
    """One, unless it is a PDF or a presentation."""
    assumed_encoding: str | None = None
    """Set if it was read neither as UTF-8 nor in the encoding that was named."""
    losses: Losses = field(default_factory=dict)

    @property
    def is_paged(self) -> bool:
        return self.format in ("pdf", "pptx")


def read(source: Source, format: Format | None) -> Document:
    data = source.data
    if len(data if isinstance(data, bytes) else data.encode()) > MAX_BYTES:
        raise TooLarge(f"The document is larger than {MAX_BYTES:,} bytes.")
    try:
        return _checked(_converted(source, format))
    except Unreadable as error:
        why = str(error).removesuffix(".")
    except RecursionError:
        why = "It is nested too deeply"
    raise Invalid.field(None, f"The document cannot be read. {why}")


def _converted(source: Source, format: Format | None) -> Document:
    data, is_office = source.data, format in _BY_FOLDER.values()
    if isinstance(data, str):
        if is_office or format == "pdf" or data.startswith("%PDF-"):
            raise Unreadable("A PDF or Office file is not text: send it as `file`")
        return _of_text(data, format or _text_format(source, data))
    if format == "pdf" or data[:1024].lstrip().startswith(b"%PDF-"):
        from knowledge.sources.pdf import pdf_as_markdown

        return Document("pdf", pdf_as_markdown(data, losses := Losses()), losses=losses)
    if unread := next((name for start, name in _UNREAD.items() if data.startswith(start)), None):
        raise Unreadable(f"It is {unread}. Save it as .docx, .xlsx, .pptx, PDF, HTML or text")
    if is_office or data.startswith(b"PK\x03\x04"):
        try:
            return _of_office(data)
        except (TooLarge, RecursionError):
            raise
        except Exception:  # A damaged file fails in whichever library first trips over it.
            raise Unreadable("It is not a readable .docx, .xlsx or .pptx") from None

    if format is None and (suffix := PurePosixPath(source.name).suffix.lower()) in _NO_TEXT:
        # Or a download that ended on a sign-in page would replace the document.
        raise Unreadable(f"Its name ends in {suffix}, but it is no such file")

    format = format or _text_format(source, data[:1000].decode("ascii", "ignore").replace("\0", ""))
    decoded = decode(data, source.encoding, is_html=format == "html")
    return replace(_of_text(decoded.text, format), assumed_encoding=decoded.assumed)


def _of_office(data: bytes) -> Document:
    from knowledge.sources import markup

    parts, losses = unpacked(data), Losses()
    folders = {name.partition("/")[0] for name in parts}
    (format,) = (format for folder, format in _BY_FOLDER.items() if folder in folders)
    if any(map(_PICTURES.match, parts)):
        losses[Loss.PICTURES_SKIPPED] = []
    if format == "xlsx":
        from knowledge.sources.excel import excel_as_markdown

        pages = [excel_as_markdown(parts, losses)]
    elif format == "pptx":
        from knowledge.sources.powerpoint import slides_as_html

        pages = markup.from_html_pages(slides_as_html(parts, losses))
    else:
        from knowledge.sources.word import word_as_html

        pages = markup.from_html_pages([word_as_html(parts)])
    return Document(format, pages, losses=losses)


def _text_format(source: Source, text: str) -> Format:
    suffix = PurePosixPath(source.name).suffix.lower()
    named = _BY_MEDIA_TYPE.get(source.media_type) or _BY_SUFFIX.get(suffix)
    if named is None and _HTML_START.match(text[:1000].lstrip("\ufeff")):
        return "html"
    return named or ("text" if suffix == ".txt" else "markdown")


def _of_text(text: str, format: Format) -> Document:
    from knowledge.sources import markup

    if _CONTROLS.search(text := text.rstrip("\x1a")):
        raise Unreadable("It is not text, or is UTF-16 with no byte order mark: give `encoding`")
    if format == "csv":
        require_short(len(text))
        titles, header, rows = read_table(text)
        losses: Losses = {Loss.TITLE_ROWS_SKIPPED: []} if titles else {}
        return Document(format, [markup.as_table(header, [r.cells for r in rows])], losses=losses)
    return Document(format, markup.from_html_pages([text]) if format == "html" else [text])


def _checked(document: Document) -> Document:
    pages = [_tidied(page) for page in document.pages]
    require_short(sum(map(len, pages)))
    if sum(bool(line.strip()) for page in pages for line in page.split("\n")) > MAX_LINES:
        raise TooLarge(f"The document has more than {MAX_LINES:,} lines. Split it.")
    if not any(page.strip() for page in pages):
        scanned = ". A scanned PDF needs OCR first" if document.format == "pdf" else ""
        raise Unreadable(f"It holds no text{scanned}")
    return replace(document, pages=pages)


def _tidied(text: str) -> str:
    text = _CONTROLS.sub("", re.sub("\r\n?", "\n", text)).translate(_TYPOGRAPHY)
    text = _WORD_NUMBER.sub(r"\1 ", _BULLET.sub(r"\1\2- ", text))
    return unicodedata.normalize("NFC", text).strip("\n")

"""A PDF as pages of Markdown, within the limits on what reading one may cost."""

import io
import time
from collections.abc import Callable
from typing import Any

import pypdf

from core.errors import TooLarge
from knowledge.sources.hyphens import Hyphenation
from knowledge.sources.limits import (
    MAX_PAGES,
    MAX_PDF_SECONDS,
    MAX_PDF_STREAM_BYTES,
    MAX_PDF_TOKENS,
    MAX_UNPACKED_BYTES,
    require_short,
)
from knowledge.sources.losses import Loss, Losses
from knowledge.sources.pdf_page import Page, Run
from knowledge.sources.pdf_tables import grids_in
from knowledge.sources.unreadable import Unreadable

_BOUNDS = {"stream_parsing_work_maximum_count": MAX_PDF_TOKENS} | {
    f"{packing}_maximum_output_length": MAX_PDF_STREAM_BYTES
    for packing in ("zlib", "lzw", "run_length", "brotli", "jbig2", "array_based_stream")
}
# Looking for tables reads a page again. The bound is not one of time, so that results repeat.
_SEARCHED_BYTES = 1024 * 1024
_SEARCHED_PAGE_CHARACTERS = 10_000


def pdf_as_markdown(data: bytes, losses: Losses) -> list[str]:
    try:
        with pypdf.apply_configuration(None, **_BOUNDS):
            pages = _pages(pypdf.PdfReader(io.BytesIO(data)), losses)
    except TooLarge:
        raise
    except pypdf.errors.LimitReachedError:
        raise TooLarge(
            f"A part of the PDF unpacks to more than {MAX_PDF_STREAM_BYTES:,} bytes or "
            f"{MAX_PDF_TOKENS:,} drawing steps, or is nested too deeply."
        ) from None
    except pypdf.errors.FileNotDecryptedError:
        raise Unreadable("The PDF needs a password") from None
    except Exception:
        raise Unreadable("The PDF is damaged") from None

    hyphenation = Hyphenation([page.text for page in pages])
    # Where all is typewritten, the font says nothing.
    with_code = any(page.has_prose_font for page in pages)
    texts = []
    for number, page in enumerate(pages, 1):
        blocks = [
            hyphenation.joined(text) if is_prose else (text, False)
            for text, is_prose in page.blocks(with_code=with_code)
        ]
        texts.append("\n\n".join(text for text, _ in blocks))
        if any(is_guess for _, is_guess in blocks):
            losses.setdefault(Loss.HYPHENS_GUESSED, []).append(number)
    return texts


def _pages(reader: pypdf.PdfReader, losses: Losses) -> list[Page]:
    deadline = time.monotonic() + MAX_PDF_SECONDS

    def keep_time(*_: object) -> None:
        if time.monotonic() > deadline:
            raise TooLarge(f"The PDF takes more than {MAX_PDF_SECONDS} s to read. Split it.")

    pages, characters = list[Page](), 0
    for number, (drawn, source) in enumerate(zip(_drawn(reader), reader.pages, strict=True), 1):
        keep_time()
        text, runs = _text_of(source, keep_time)
        require_short(characters := characters + len(text))
        pages.append(page := Page(text, runs, pages[-1] if pages else None))
        is_searched = drawn <= _SEARCHED_BYTES and len(text) <= _SEARCHED_PAGE_CHARACTERS
        lost = {
            Loss.TABLES_FLATTENED: text.strip() and not (is_searched and _add_tables(page, source)),
            Loss.EQUATIONS_FLATTENED: page.has_equations,
            Loss.FORM_FIELDS_SKIPPED: _has_form_fields(source),
        }
        for loss in filter(lost.get, lost):
            losses.setdefault(loss, []).append(number)
    return pages


def _drawn(reader: pypdf.PdfReader) -> list[int]:
    """For each page, the bytes that draw it and all before it."""
    if len(reader.pages) > MAX_PAGES:
        raise TooLarge(f"The PDF has more than {MAX_PAGES} pages.")
    totals, drawn = [], 0
    for page in reader.pages:
        contents = page.get_contents()
        totals.append(drawn := drawn + (0 if contents is None else len(contents.get_data())))
        if drawn > MAX_UNPACKED_BYTES:
            raise TooLarge(f"The PDF unpacks to more than {MAX_UNPACKED_BYTES:,} bytes.")
    return totals


def _text_of(source: pypdf.PageObject, keep_time: Callable[..., None]) -> tuple[str, list[Run]]:
    runs: list[Run] = []
    text = source.extract_text(
        visitor_operand_before=keep_time, visitor_text=lambda *told: runs.append(Run.of(*told))
    )
    return text, runs


def _add_tables(page: Page, source: pypdf.PageObject) -> bool:
    """Whether all that look like tables could be read as such."""
    try:
        layout = source.extract_text(extraction_mode="layout", layout_mode_space_vertically=False)
    except Exception:  # This mode fails on some pages whose text has been read.
        return False
    missed = [grid for grid in grids_in(layout) if not page.add_table(grid)]
    return not missed


def _has_form_fields(source: Any) -> bool:
    try:
        return any(each.get_object().get("/Subtype") == "/Widget" for each in source["/Annots"])
    except (KeyError, TypeError, AttributeError):
        return False

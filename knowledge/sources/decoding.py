"""Bytes as text, for ingest and import alike."""

from typing import NamedTuple


class Decoded(NamedTuple):
    text: str
    stated: str | None
    """The encoding that its byte order mark, the caller or its HTML names."""
    assumed: str | None
    """The encoding that it was read in, if that is neither Unicode nor the stated one."""


def decode(data: bytes, encoding: str | None = None, *, is_html: bool = False) -> Decoded:
    from bs4 import UnicodeDammit

    # Notepad and Excel save as UTF-8 or UTF-16 with a mark, or else in the Windows code page.
    likely = [encoding or "utf-8", "utf-8" if is_html else "windows-1252"]
    read = UnicodeDammit(data, user_encodings=likely, is_html=is_html)
    stated = read.detector.sniffed_encoding or encoding or read.declared_html_encoding
    used = read.original_encoding or "utf-8"
    is_known = used == (stated or "utf-8").lower()
    return Decoded(read.unicode_markup or "", stated, None if is_known else used)

"""A Word file is a zip of XML, and a small one can unpack to gigabytes."""

import io
import zipfile

from core.errors import TooLarge
from knowledge.sources.limits import MAX_UNPACKED_BYTES, MAX_XML_MARKS


def unpacked(data: bytes) -> io.BytesIO:
    """The same archive with nothing packed, so that no reader need trust the sizes it declares."""
    plain, marks = io.BytesIO(), 0
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(plain, "w") as target:
        if sum(entry.file_size for entry in source.filelist) > MAX_UNPACKED_BYTES:
            raise TooLarge(f"The document unpacks to more than {MAX_UNPACKED_BYTES:,} bytes.")
        for entry in source.filelist:
            # The other methods unpack all that they are given, whatever size the entry declares.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("Word packs with deflate.")
            with source.open(entry) as opened:
                part = opened.read(entry.file_size + 1)
            marks += _marks(part)
            if marks > MAX_XML_MARKS:
                raise TooLarge(
                    f"The document has more than {MAX_XML_MARKS:,} tags and attributes. Split it."
                )
            target.writestr(entry.filename, part)
    return plain


def _marks(part: bytes) -> int:
    """Any part may be named as XML, in UTF-8 or UTF-16. A picture is never parsed."""
    if not part.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
        return 0
    if b"<!ENTITY" in part.replace(b"\0", b""):
        raise zipfile.BadZipFile("Word declares no entities, which could expand without bound.")
    return part.count(b"<") + part.count(b"=")

"""An Office file is a zip of XML, and a small one can unpack to gigabytes."""

import io
import zipfile

from core.errors import TooLarge
from knowledge.sources.limits import MAX_UNPACKED_BYTES, MAX_XML_MARKS

Parts = dict[str, bytes]


def unpacked(data: bytes) -> Parts:
    parts, marks = Parts(), 0
    with zipfile.ZipFile(io.BytesIO(data)) as source:
        if sum(entry.file_size for entry in source.filelist) > MAX_UNPACKED_BYTES:
            raise TooLarge(f"The document unpacks to more than {MAX_UNPACKED_BYTES:,} bytes.")
        for entry in source.filelist:
            # The other methods unpack all that they are given, whatever size the entry declares.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("Office packs with deflate.")
            with source.open(entry) as opened:
                part = opened.read(entry.file_size + 1)
            marks += _marks(part)
            if marks > MAX_XML_MARKS:
                raise TooLarge(
                    f"The document has more than {MAX_XML_MARKS:,} tags and attributes. Split it."
                )
            parts[entry.filename] = part
    return parts


def archive_of(parts: Parts) -> io.BytesIO:
    """With nothing packed, so that no reader need trust the sizes that an archive declares."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return file


def _marks(part: bytes) -> int:
    """Any part may be named as XML, in UTF-8 or UTF-16. A picture is never parsed."""
    if not part.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
        return 0
    if b"<!ENTITY" in part.replace(b"\0", b""):
        raise zipfile.BadZipFile("Office declares no entities, which could expand without bound.")
    return part.count(b"<") + part.count(b"=")

"""A Word file as HTML. Mammoth does the work, but drops equations and knows no code."""

import re
from typing import Any
from xml.etree import ElementTree

import mammoth
from mammoth import documents

from knowledge.sources.equations import from_office, local_name
from knowledge.sources.fonts import is_monospaced
from knowledge.sources.zip_limits import Parts, archive_of

_CODE = "FleetloreCode"
_STYLE_MAP = f"p.{_CODE} => pre:separator('\\n')"
_CODE_STYLE = re.compile(r"(?i)(source |html )?(code|preformatted)( ?(block|text|listing))?")
_TEXT_PART = re.compile(r"word/(document\d*|footnotes|endnotes)\.xml")


def word_as_html(parts: Parts) -> str:
    parts = {
        name: _with_equations_as_text(part) if _TEXT_PART.fullmatch(name) else part
        for name, part in parts.items()
    }
    converted = mammoth.convert_to_html(
        archive_of(parts),
        convert_image=lambda _: [],
        style_map=_STYLE_MAP,
        transform_document=_with_code_marked,
    )
    return str(converted.value)


def _with_equations_as_text(part: bytes) -> bytes:
    if b"oMath" not in part:
        return part
    root = ElementTree.fromstring(part)
    word = root.tag.removesuffix(local_name(root))
    for element in root.iter():
        if local_name(element) in ("oMath", "oMathPara"):
            text = from_office(element)
            element.clear()
            element.tag = f"{word}r"
            ElementTree.SubElement(element, f"{word}t").text = text
    return bytes(ElementTree.tostring(root))


def _with_code_marked(document: Any) -> Any:
    paragraphs = mammoth.transforms.get_descendants_of_type(document, documents.Paragraph)
    typed = [_is_typewritten(paragraph) for paragraph in paragraphs]
    # Where all is typewritten, the font says nothing.
    font_tells = False in typed
    is_code = False
    for paragraph, is_typewritten in zip(paragraphs, typed, strict=True):
        is_styled = bool(_CODE_STYLE.fullmatch(paragraph.style_name or paragraph.style_id or ""))
        if is_typewritten is None and is_code:
            # Mammoth drops an empty paragraph. This character is removed later.
            paragraph.children.append(documents.text("\ufeff"))
        else:
            is_code = is_styled or bool(font_tells and is_typewritten and not paragraph.numbering)
        if is_code:
            paragraph.style_id = _CODE
    return document


def _is_typewritten(paragraph: Any) -> bool | None:
    """None if it holds no text."""
    fonts = [
        run.font or ""
        for run in mammoth.transforms.get_descendants_of_type(paragraph, documents.Run)
        if any(isinstance(child, documents.Text) and child.value.strip() for child in run.children)
    ]
    return all(map(is_monospaced, fonts)) if fonts else None

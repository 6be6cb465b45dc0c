"""A PowerPoint file as HTML, a page for each slide."""

import html
import itertools
from collections.abc import Iterator
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from core.errors import TooLarge
from knowledge.sources.equations import from_office, local_name
from knowledge.sources.fonts import is_monospaced
from knowledge.sources.limits import MAX_PAGES, require_short
from knowledge.sources.losses import Loss, Losses
from knowledge.sources.zip_limits import Parts, archive_of

_FURNITURE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)
_TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE)


def slides_as_html(parts: Parts, losses: Losses) -> list[str]:
    slides = pptx.Presentation(archive_of(parts)).slides
    if len(slides) > MAX_PAGES:
        raise TooLarge(f"The presentation has more than {MAX_PAGES} slides.")
    if len({id(slide.part) for slide in slides}) < len(slides):
        raise ValueError("A slide that is listed many times would multiply the file.")
    pages, in_notes, charts = [], 0, set[Any]()
    for number, slide in enumerate(slides, 1):
        if slide.element.get("show") in ("0", "false"):
            losses.setdefault(Loss.HIDDEN_PARTS_SKIPPED, []).append(number)
            pages.append("")
            continue
        _unwrap_alternatives(slide.element)
        shapes = list(_shapes(slide.shapes))
        if any(_is_picture(shape) for shape in shapes):
            losses.setdefault(Loss.PICTURES_SKIPPED, []).append(number)
        titles = [shape for shape in shapes if _role(shape) in _TITLES and shape.has_text_frame]
        title = " ".join(_line(p) for shape in titles for p in shape.element.iterfind(".//{*}p"))
        body = ""
        for shape in (shape for shape in shapes if _role(shape) not in _TITLES + _FURNITURE):
            if getattr(shape, "has_chart", False) and (chart := shape.chart.part) not in charts:
                charts.add(chart)
                body += _chart(chart.chart.element)
            body += _html(shape)
        frame = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        notes = (
            "" if frame is None else "".join(f"<p>{html.escape(p.text)}" for p in frame.paragraphs)
        )
        require_short(in_notes := in_notes + len(notes))
        # Even an empty heading ends that of the slide before.
        pages.append(f"<h1>{title}</h1>{body}{notes}" if title or body or notes else "")
    return pages


def _unwrap_alternatives(slide: Any) -> None:
    """A shape with an equation is offered beside a picture of it, and the library sees neither."""
    for alternatives in slide.findall(".//{*}AlternateContent"):
        for shape in alternatives.findall("{*}Choice[1]/{*}sp"):
            alternatives.addprevious(shape)


def _shapes(shapes: Any) -> Iterator[Any]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes)
        else:
            yield shape


def _role(shape: Any) -> Any:
    return shape.placeholder_format.type if shape.is_placeholder else None


def _is_picture(shape: Any) -> bool:
    is_drawn = local_name(shape.element) in ("pic", "graphicFrame")
    return is_drawn and not any(getattr(shape, f"has_{it}", False) for it in ("table", "chart"))


def _chart(chart: Any) -> str:
    """Its title, and a line for each series of the figures that it was drawn from."""

    def points(series: Any, *paths: str) -> dict[str, str]:
        found = (point for path in paths for point in series.iterfind(f"{{*}}{path}//{{*}}pt"))
        return {point.get("idx"): point.findtext("{*}v") or "" for point in found}

    title = "".join(t.text or "" for t in chart.iterfind("{*}chart/{*}title//{*}t"))[:200]
    lines = []
    for series in chart.iterfind(".//{*}ser"):
        names = points(series, "cat", "xVal")
        figures = (f"{names.get(n, n)}: {v}" for n, v in points(series, "val", "yVal").items())
        label = ", ".join(filter(None, [title, series.findtext("{*}tx//{*}v")]))
        lines.append(f"{label}: " * bool(label) + "; ".join(figures))
    return "".join(f"<p>{html.escape(line)}</p>" for line in lines)


def _html(shape: Any) -> str:
    if getattr(shape, "has_table", False):
        return _table(shape.table, shape.element)
    paragraphs = [p for p in shape.element.iterfind("{*}txBody/{*}p") if _line(p).strip()]
    blocks = []
    for kind, run in itertools.groupby(paragraphs, _kind):
        lines = [_line(paragraph) for paragraph in run]
        items = "\n".join(lines) if kind == "pre" else "<li>" + "<li>".join(lines)
        blocks.append(f"<{kind}>{items}</{kind}>")
    return "".join(blocks)


def _kind(paragraph: Any) -> str:
    fonts = [run.find("{*}rPr/{*}latin") for run in paragraph.iterfind("{*}r")]
    if fonts and all(f is not None and is_monospaced(f.get("typeface", "")) for f in fonts):
        return "pre"
    return "ul" if paragraph.find("{*}pPr/{*}buAutoNum") is None else "ol"


def _line(paragraph: Any) -> str:
    return "".join(map(_run, paragraph))


def _run(run: Any) -> str:
    if local_name(run) in ("m", "br"):
        return html.escape(from_office(run)) or "\n"
    text, style = html.escape(run.findtext("{*}t") or ""), run.find("{*}rPr")
    options = {} if style is None else style.attrib
    if (baseline := options.get("baseline", "0")).strip("0%"):
        text = f"<sub>{text}</sub>" if baseline.startswith("-") else f"<sup>{text}</sup>"
    return text if options.get("strike", "noStrike") == "noStrike" else f"<s>{text}</s>"


def _table(table: Any, element: Any) -> str:
    rows = []
    is_grouped = element.find(".//{*}tr[1]/{*}tc[@gridSpan]") is not None
    for number, row in enumerate(element.iterfind(".//{*}tr")):
        tag = "th" if table.first_row and number <= is_grouped else "td"
        cells = (
            f"<{tag} rowspan={cell.rowSpan} colspan={cell.gridSpan}>"
            + " ".join(map(_line, cell.iterfind(".//{*}p")))
            for cell in row.iterfind("{*}tc")
            if not (cell.hMerge or cell.vMerge)
        )
        rows.append(f"<tr>{''.join(cells)}")
    return f"<table>{''.join(rows)}</table>"

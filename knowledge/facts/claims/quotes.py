"""Finds a quote in its source, and who said it there."""

from typing import NamedTuple

from core.actor import Actor
from core.errors import Invalid
from governance import access
from knowledge.causes.cues import ROLE_LABEL
from knowledge.causes.sources import readable_sources
from memory.models import Memory, Voice

_VOICES = {"human": Voice.USER, "ai": Voice.ASSISTANT} | {voice.value: voice for voice in Voice}


class Span(NamedTuple):
    text: str
    turn: int | None
    start: int
    said_by: str | None
    role: Voice | None
    """None where the source does not show it."""


def find_quote(actor: Actor, source: Memory, quote: str, start: int | None) -> Span:
    """A bead's own words are a summary, so the turn that it was drawn from comes first."""
    turns = readable_sources(actor, access.Action.READ).filter(beads__memory=source)
    parts = turns.values_list("data__turns", flat=True).first() or []
    for number, part in enumerate(parts):
        if (at := _place(part["content"], quote, start)) is not None:
            role = _VOICES.get(part.get("role"), Voice.TOOL)
            return Span(part["content"], number, at, part.get("speaker"), role)
    if (at := _place(source.content, quote, start)) is None:
        where = "in the source" if start is None else f"at character {start} of the source"
        raise Invalid.field("quote", f"These exact words are not {where}")
    speaker = source.metadata.get("speaker")
    said_by = speaker[:200] if isinstance(speaker, str) else None
    role_there = Voice.ASSISTANT if hasattr(source, "bead") else _voice_at(source, at)
    return Span(source.content, None, at, said_by, role_there)


def _place(text: str, quote: str, start: int | None) -> int | None:
    at = text.find(quote, start or 0)
    return at if at >= 0 and start in (None, at) else None


def _voice_at(source: Memory, at: int) -> Voice | None:
    if source.doc_id is not None or source.metadata.get("source") == "ingest":
        return Voice.DOCUMENT
    labels = [label[1] for label in ROLE_LABEL.finditer(source.content) if label.start() <= at]
    return _VOICES.get(str(labels[-1] if labels else source.metadata.get("role")).lower())


def without_label(sentence: str) -> str:
    return ROLE_LABEL.sub("", sentence)

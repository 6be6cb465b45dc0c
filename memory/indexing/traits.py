"""What ranking needs to know of a passage besides its words, worked out once, as it is stored."""

import re
import zlib
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import regex

from core.sentences import sentences
from memory.indexing import dates
from memory.indexing.subjects import subject_of
from memory.indexing.terms import STOP_WORDS, fold
from memory.models import Memory

FINGERPRINT_BYTES = 32
INDEXED_FIELDS = ["terms", "term_total", "speaker", "asks", "tells_time", "fingerprint"]
INDEXED_FIELDS += ["about_first", "about_last", "question_share", "name_count"]
INDEXED_FIELDS += ["subject", "self_report"]

NAME = re.compile(r"(?P<name>\w+(?:[-.]\w+)*)(?:['’]s\b)?")
_NOT_NAMES = STOP_WORDS | {"dr", "mr", "mrs", "ms", "prof"}
# After a comma, a name is more often that of the listener: "Thanks, Dana".
_PROPER_NAME = regex.compile(r"(?<=\p{Ll} [\"“']?)\p{Lu}\w+")
_MOST_NAMES = 3
_FIRST_PERSON = re.compile(r"(?i)\b(?:i|im|ive|me|my|we|our)\b")
_OWN_DEED = re.compile(
    r"(?i)\b(?:i|we)(?:['’]ve| have)? (?:\w+ )?"
    r"(?:\w+ed|went|got|had|was|saw|took|made|bought|been)\b"
)
_QUESTION_MARKS = "?\N{FULLWIDTH QUESTION MARK}"


def set_traits(memory: Memory) -> None:
    period = dates.named_period(memory.content, when_said(memory).date())
    memory.about_first, memory.about_last = (period.first, period.last) if period else (None, None)
    memory.tells_time = period is not None or dates.tells_time(memory.content)
    memory.asks = _asks(memory.content)
    questions = filter(_asks, sentences(memory.content) if memory.asks else [])
    memory.question_share = sum(map(len, questions)) / max(len(memory.content), 1)
    memory.name_count = min(len(set(_PROPER_NAME.findall(memory.content))), _MOST_NAMES)
    memory.self_report = sum(bool(cue.search(memory.content)) for cue in (_FIRST_PERSON, _OWN_DEED))
    memory.subject = subject_of(memory.content)
    memory.speaker = speaker_in(memory.metadata)
    memory.fingerprint = fingerprint(memory.terms or ())


def when_said(memory: Memory) -> datetime:
    """On its writer's clock."""
    said_at = memory.said_at or memory.ts_valid_start or memory.created_at
    return dates.at_offset(said_at, memory.utc_offset)


def _asks(text: str) -> bool:
    return any(mark in text for mark in _QUESTION_MARKS)


def speaker_in(metadata: dict[str, Any]) -> str | None:
    """The first name in `metadata.speaker`, which is how questions refer to people."""
    speaker = metadata.get("speaker")
    names = NAME.finditer(speaker[:100]) if isinstance(speaker, str) else ()
    return next((name for found in names if (name := name_key(found["name"]))), None)


def name_key(word: str) -> str | None:
    name = fold(word)
    return None if name in _NOT_NAMES else name


def fingerprint(terms: Iterable[str]) -> bytes:
    """One bit per term, from which the overlap of two passages can be estimated.

    Numbers are left out: they are all that tells one routine report from the next.
    """
    bits = 0
    for term in (term for term in terms if not term.isdigit()):
        bits |= 1 << zlib.crc32(term.encode()) % (8 * FINGERPRINT_BYTES)
    return bits.to_bytes(FINGERPRINT_BYTES)

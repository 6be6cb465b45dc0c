"""A turn with an end user: each message in its own words, under its speaker's name.

What the user says of themselves is cut out as a fact. No sentence is in two memories, so one that
is corrected or deleted is gone from search.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from knowledge.causes import cues
from knowledge.causes.beads import WORTH_THEIR_OWN, Sketch
from knowledge.causes.self_statements import self_statements
from memory.models import MemoryType
from memory.writing.duplicates import SELF_STATED
from memory.writing.schemas import MAX_CONTENT_LENGTH, Effort

Message = Mapping[str, Any]
VITAL_WEIGHT = 0.7
_CUT = "\0"


class Said(Sketch):
    @property
    def content(self) -> str:
        return self.lines[0][:MAX_CONTENT_LENGTH]


def said_by(message: Message, words: str, kind: MemoryType, **stated: Any) -> Sketch:
    speaker = message.get("speaker") or message["role"]
    label = message.get("speaker") or speaker.capitalize()
    notes = {"speaker": speaker, "role": message["role"]}
    return Said(kind, [f"{label}: {words}"], notes=notes, stated=stated)


def fact_of(message: Message, words: str, kind: MemoryType, weight: float | None = None) -> Sketch:
    return said_by(message, words, kind, origin=Effort(source=SELF_STATED), weight=weight)


def from_chat(messages: Sequence[Message], *, only_facts: bool = False) -> list[Sketch]:
    sketches = []
    for message in messages:
        pieces = [each for each in _pieces(message) if each.stated or not only_facts]
        for later in pieces[1:]:
            later.stated["continues_a_turn"] = True
        sketches += pieces
    return sketches


def _pieces(message: Message) -> Iterator[Sketch]:
    rest = message["content"]
    for fact in self_statements(rest) if message["role"] == "user" else []:
        yield fact_of(message, fact.text, fact.kind, VITAL_WEIGHT if fact.is_vital else None)
        rest = re.sub(r"\s+".join(map(re.escape, fact.quote.split())), _CUT, rest, count=1)
    # Or the words on either side of a fact would read as one passage.
    rest = " … ".join(filter(None, map(str.strip, rest.split(_CUT))))
    if any(map(str.isalnum, rest)) or (rest and rest == message["content"].strip()):
        kinds = set(map(cues.kind_of, cues.prose_sentences(rest)))
        kind = next((each for each in WORTH_THEIR_OWN if each in kinds), MemoryType.EPISODE)
        yield said_by(message, rest, kind)

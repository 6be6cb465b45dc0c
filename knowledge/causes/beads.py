"""A bead's text, which is one memory's content: summary lines, a blank line, then any detail."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from core.actor import Actor
from knowledge.causes import cues
from memory.indexing.dates import at_offset
from memory.marks import Marked, marks_on
from memory.models import Bead, Memory
from memory.models import MemoryType as T

BECAUSE = "Because: "
_MOST_DERIVED = 2
_MAIN_LENGTH = 1200
_SHOWN_LENGTH = 4000
# When a turn says several things, the earliest of these is what it is about.
_TELLING = [
    T.DECISION,
    T.LESSON,
    T.OUTCOME,
    T.BLOCKED,
    T.INCIDENT,
    T.GOAL,
    T.EVIDENCE,
    T.HYPOTHESIS,
]
WORTH_THEIR_OWN = _TELLING[:4]
_COMPACT_LINES: dict[str, int] = {T.DECISION: 5, T.LESSON: 4, T.OUTCOME: 4, T.EVIDENCE: 3}


@dataclass
class Sketch:
    kind: T
    lines: list[str]
    title: str | None = None
    detail: str | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    """For its metadata."""
    stated: dict[str, Any] = field(default_factory=dict)
    """Other fields of its draft."""

    @property
    def content(self) -> str:
        head = "\n".join(" ".join(line.split()) for line in self.lines)
        return f"{head}\n\n{self.detail}" if self.detail else head


def from_turn(messages: list[str]) -> list[Sketch]:
    """One main bead, which keeps what no other takes, and up to two more."""
    said = list(dict.fromkeys(each for text in messages for each in cues.prose_sentences(text)))
    said = [each for each in said if cues.says_something(each)] or said or ["Code only."]
    kinds = {sentence: cues.kind_of(sentence) for sentence in said}
    main, *others = [kind for kind in _TELLING if kind in kinds.values()] or [T.CONTEXT]
    # A reason stays with the decision that it was given for.
    apart = [k for k in others if k in WORTH_THEIR_OWN and k != T.BLOCKED][:_MOST_DERIVED]
    rest = [sentence for sentence in said if kinds[sentence] not in apart]
    # The first line becomes the title.
    rest.sort(key=lambda sentence: (kinds[sentence] != main, not cues.is_news(sentence)))
    sketches = [Sketch(main, _fitted(rest))]
    return sketches + [Sketch(k, _fitted([s for s in said if kinds[s] == k])) for k in apart]


def from_event(text: str) -> list[Sketch]:
    """Only what a transcript is read for, each sentence with the reason that stands beside it."""
    said, found = cues.prose_sentences(text), dict[T, list[str]]()
    for place, sentence in enumerate(said):
        if (kind := cues.kind_of(sentence)) in WORTH_THEIR_OWN:
            parts = cues.clauses(sentence)
            points_back = parts is not None and not cues.says_something(parts.cause)
            found.setdefault(kind, []).extend([sentence, *said[:place][-1:] * points_back])
    return [Sketch(kind, _fitted(list(dict.fromkeys(lines)))) for kind, lines in found.items()]


def _fitted(lines: list[str]) -> list[str]:
    """Of a long turn, the sentences that tell most, in their order."""
    kept, room = set(), _MAIN_LENGTH
    telling = [x for x in lines if cues.kind_of(x) != T.CONTEXT or cues.clauses(x)]
    for line in dict.fromkeys([*lines[:1], *telling, *lines]):
        if len(line) <= room:
            kept.add(line)
            room -= len(line) + 1
    return [line for line in lines if line in kept]


def reasons_in(lines: list[str]) -> list[str]:
    if stated := [line.removeprefix(BECAUSE) for line in lines if line.startswith(BECAUSE)]:
        return stated
    parts = filter(None, map(cues.clauses, lines[:20]))
    return [each.cause for each in parts if each.sureness > 0.8 and cues.says_something(each.cause)]


class BeadReply(Marked):
    id: UUID
    """Also its id as a memory."""
    bead_id: UUID
    """The same."""
    type: str
    status: str
    title: str
    content: str
    summary: list[str]
    detail: str | None
    because: list[str]
    entities: list[str]
    session_id: str | None
    source_turn_ids: list[str]
    agent_id: str
    agent_trust: int
    threats: list[str]
    occurred_at: datetime
    promoted: bool
    compacted: bool
    """Its detail and some of its summary are left out. Hydration gives it whole."""
    score: float | None = None


def describe_bead(memory: Memory, *, whole: bool = False, passage: str | None = None) -> BeadReply:
    """Any memory can be shown as one. Select it with `bead__source`."""
    bead: Bead | None = getattr(memory, "bead", None)
    content = memory.content if whole else (passage or memory.content)[:_SHOWN_LENGTH]
    head, _, detail = content.partition("\n\n")
    lines = head.splitlines()
    summary = [line for line in lines if not line.startswith(BECAUSE)]
    if memory.title_is_stated and summary[:1] == [memory.title] and summary[1:]:
        summary = summary[1:]
    is_short = bead is not None and bead.compacted and not whole
    own_turn = [bead.source.turn_id] if bead and bead.source else []
    return BeadReply(
        id=memory.id,
        bead_id=memory.id,
        type=memory.memory_type,
        status=memory.status,
        title=memory.title,
        content=head if is_short else content,
        summary=summary[: _COMPACT_LINES.get(memory.memory_type, 1)] if is_short else summary,
        detail=None if is_short else detail or None,
        because=reasons_in(lines),
        entities=_noted(memory, "entities"),
        session_id=memory.run_id,
        source_turn_ids=list(dict.fromkeys(own_turn + _noted(memory, "source_turn_ids"))),
        agent_id=memory.agent_id,
        agent_trust=memory.agent_trust,
        threats=memory.system_metadata.get("threats", []),
        occurred_at=at_offset(memory.ts_valid_start or memory.created_at, memory.utc_offset),
        promoted=bead is not None and bead.promoted,
        compacted=bead is not None and bead.compacted,
    )


def _noted(memory: Memory, name: str) -> list[str]:
    """Metadata can be edited into any shape."""
    value = memory.metadata.get(name)
    return list(map(str, value)) if isinstance(value, list) else []


def with_marks(actor: Actor, beads: list[BeadReply]) -> list[BeadReply]:
    marks = marks_on(actor, [bead.id for bead in beads])
    for bead in beads:
        bead.take(marks.get(bead.id))
    return beads

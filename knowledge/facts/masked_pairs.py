"""Compares two memories by what was masked in them.

Only one author's values are ever known to be the same. Any agent could otherwise write a guess, and
see from what upkeep makes of it whether that is what another has written.
"""

from itertools import count
from typing import NamedTuple

from fleetlore_common.redaction.spans import PLACEHOLDER
from governance.redaction import Kind, placeholder
from governance.redaction.traces import Path
from knowledge.facts.comparison import says_the_same
from memory.masked.values import LABELS, Masked, Value, masked_in
from memory.models import Memory

_NAMES = ("Maria", "Tom", "Aisha", "Kenji", "Olga", "Pedro", "Nina", "Omar")
_PLACES = ("Lisbon", "Denver", "Osaka", "Nairobi", "Quito", "Oslo", "Perth", "Pune")
_STAND_INS = {
    placeholder(Kind.EMAIL): "{name}{n}@example.org",
    placeholder(Kind.PHONE): "555-01{n:02}",
    placeholder(Kind.IP_ADDRESS): "203.0.113.{n}",
    placeholder(Kind.PERSON): "{name}",
    placeholder(Kind.LOCATION): "{place}",
}


class Readable(NamedTuple):
    older: str
    later: str
    is_sure: bool
    """Whether it is known which of their values are the same."""


def may_differ(one: Memory, other: Memory) -> bool:
    """Whether what tells them apart may be the very thing that was masked."""
    first, second = _masked(one), _masked(other)
    if not first or not second or _are_the_same_words(one, other):
        return False
    values = [
        [value for path in sorted(m, key=str) for value in m[path].values] for m in (first, second)
    ]
    return one.agent_id != other.agent_id or None in values[0] or values[0] != values[1]


def say_the_same(one: Memory, other: Memory) -> bool:
    return says_the_same(one.content, other.content) and not may_differ(one, other)


def may_be_about_two(one: Memory, other: Memory) -> bool:
    """As when the metadata of each has a customer's address."""
    first, second = _masked(one), _masked(other)
    return not _are_the_same_words(one, other) and any(
        one.agent_id != other.agent_id
        or None in first[path].values
        or first[path].values != second[path].values
        for path in first.keys() & second.keys()
        if path[0] in ("metadata", "source_uri")
    )


def readable(older: Memory, later: Memory, field: str = "content") -> Readable:
    """Their texts with a made-up value for each placeholder, which the rules and the model can
    read as they would have read the real ones."""
    texts = [_masked(memory).get((field,)) for memory in (older, later)]
    if texts[0] is None or texts[1] is None or _are_the_same_words(older, later):
        return Readable(getattr(older, field), getattr(later, field), is_sure=True)
    numbers: dict[tuple[str, Value], int] = {}
    fresh = count(1)

    def filled(masked: Masked, author: str) -> str:
        own = (
            numbers.setdefault((author, v), next(fresh)) if v else next(fresh)
            for v in masked.values
        )
        return PLACEHOLDER.sub(lambda found: _stand_in(found[0], next(own)), masked.text)

    writers = {value and value.by for value in [*texts[0].values, *texts[1].values]}
    is_sure = older.agent_id == later.agent_id and len(writers) == 1 and None not in writers
    return Readable(filled(texts[0], older.agent_id), filled(texts[1], later.agent_id), is_sure)


def _stand_in(shown: str, n: int) -> str:
    names = {"name": _NAMES[n % len(_NAMES)], "place": _PLACES[n % len(_PLACES)]}
    return _STAND_INS.get(shown, "X{n}X").format(n=n, **names)


def _are_the_same_words(one: Memory, other: Memory) -> bool:
    """For what 0.1.0 stored, which has no digest for each value."""
    is_one_text = (one.agent_id, one.content_digest) == (other.agent_id, other.content_digest)
    return is_one_text and not (one.masked_values and other.masked_values)


def _masked(memory: Memory) -> dict[Path, Masked]:
    is_masked = (
        memory.masked_values or "redactions" in memory.system_metadata or "«" in memory.content
    )
    found = masked_in(memory) if is_masked else []
    return {each.path: each for each in found if each.path[0] not in LABELS}

"""The parts of a memory that hold its words, and when two wordings are one."""

import json
from itertools import zip_longest
from typing import Any

import regex

from memory.models import MemoryState

WORDED = {
    "content": ("content", "data", "content_digest", "retouched_from", "corrected"),
    "title": ("title", "title_is_stated"),
    "memory_type": ("memory_type", "type_is_stated"),
    **{name: (name,) for name in ("metadata", "source_uri", "predicate", "object_value")},
    **{name: (name,) for name in ("subject_entity_id", "entity_links", "masked_values")},
}
"""Each with the fields that only make sense together. An effect names the version that has them."""

_MAY_BE_MASKED = {"content", "title", "metadata", "source_uri", "predicate", "object_value"}
GUESSED_UNLESS = {"title": "title_is_stated", "memory_type": "type_is_stated"}

_SHORTEST_MISSPELT = 5
# A mark inside or before a word is a part of it, as in 1.5 and .env.
_TOKEN = regex.compile(r"""[^\s"“”()]*[^\s.,;:!"“”()]""")


def wording(state: MemoryState, part: str) -> Any:
    """None for a label that nobody has stated: a guess follows the content."""
    if part in GUESSED_UNLESS:
        return getattr(state, part) if getattr(state, GUESSED_UNLESS[part]) else None
    values = [getattr(state, name) for name in WORDED[part]]
    return values if len(values) > 1 else values[0]


def is_worded_alike(one: MemoryState, other: MemoryState, part: str) -> bool:
    return is_same(wording(one, part), wording(other, part))


def reworded(old: MemoryState, new: MemoryState) -> list[str]:
    """The parts that an effect is recorded for.

    The masked values go with any text, since a later redaction run may give both versions theirs.
    """
    parts = [p for p in WORDED if p != "masked_values" and not is_worded_alike(old, new, p)]
    values = [getattr(state, "masked_values", None) for state in (old, new)]
    has_values = not _MAY_BE_MASKED.isdisjoint(parts) or values[0] != values[1]
    return [*parts, "masked_values"] if has_values else parts


def is_same(old: Any, new: Any) -> bool:
    if isinstance(old, dict):
        # Python holds 1 and True equal; JSON does not.
        return json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True)
    return bool(old == new)


def is_retouch(old: str, new: str) -> bool:
    """Whether only punctuation, spacing, the first capital or one misspelt word has changed."""
    before, after = (_TOKEN.findall(text[:1].lower() + text[1:]) for text in (old, new))
    if len(before) != len(after):
        return False
    differing = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
    return not differing or (len(differing) == 1 and _is_a_slip(*differing[0]))


def _is_a_slip(one: str, other: str) -> bool:
    """One letter more, less or else, or two swapped. Another first letter makes another word."""
    if not all(w.isalpha() and w.islower() and len(w) >= _SHORTEST_MISSPELT for w in (one, other)):
        return False
    at = next(n for n, (a, b) in enumerate(zip_longest(one, other)) if a != b)
    a, b = one[at:], other[at:]
    return at > 0 and (a[1:] in (b, b[1:]) or a == b[1:] or a == b[1:2] + b[:1] + b[2:])

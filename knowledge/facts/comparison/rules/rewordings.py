"""What no other rule can read, and so is left to the model."""

from knowledge.facts.comparison.changes import Change, Kind
from knowledge.facts.comparison.overlap import Overlap
from knowledge.facts.comparison.rules.denials import speaks_of_the_others
from knowledge.facts.comparison.words import Sort


def rewording(overlap: Overlap) -> Change | None:
    if speaks_of_the_others(overlap) or _are_numbered_apart(overlap):
        return None
    return Change(Kind.REWORDED, overlap.apart_from([], []), is_plain=False)


def _are_numbered_apart(overlap: Overlap) -> bool:
    """One sentence with another id in it, which the model is apt to take for a new value."""
    old, new = overlap.old.words, overlap.new.words
    if len(old) != len(new):
        return False
    differing = [(a, b) for a, b in zip(old, new, strict=True) if a.text != b.text]
    return len(differing) <= len(old) / 2 and any(
        all(word.sort is Sort.NAME and any(map(str.isdigit, word.text)) for word in pair)
        for pair in differing
    )

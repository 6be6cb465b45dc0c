"""Sorts memories into groups that are about one thing, and names the thing."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from knowledge.insights.findings import MOST_CITED
from memory.indexing.likeness import likenesses
from memory.indexing.wording import own_terms, telling_terms
from memory.models import Memory

SAME_MATTER = 0.42
SAME_SUBJECT = 0.3
_WORD = re.compile(r"\w{2,}(?:[-./]\w+)*")
_NAMING_WORDS = 4


def groups_of(memories: Sequence[Memory], alike: float) -> list[list[Memory]]:
    """The largest first, each in the order given and cut to what a finding may cite.

    Every member is like the group's centre, so no chain of neighbours joins two subjects.
    """
    if not memories:
        return []
    each = [[memory] for memory in memories]
    near = likenesses(each, own_terms(each)) >= alike
    np.fill_diagonal(near, True)
    groups = []
    while near.any():
        members = np.flatnonzero(near[near.sum(axis=1).argmax()])
        near[members, :] = near[:, members] = False
        groups.append([memories[place] for place in members[:MOST_CITED]])
    return groups


def subject_of(memories: Sequence[Memory]) -> str:
    """The words that most of them share, as the first to use each has spelt it."""
    holders = Counter(term for memory in memories for term in telling_terms(memory.content))
    shares: dict[frozenset[str], tuple[int, str]] = {}
    for memory in memories:
        for word in _WORD.findall(memory.content):
            if terms := frozenset(telling_terms(word)):
                shares.setdefault(terms, (min(holders[term] for term in terms), word))
    shared = [(count, word) for count, word in shares.values() if count > 1]
    best = sorted(shared, key=lambda share: -share[0])[:_NAMING_WORDS]
    return " ".join(word for count, word in shared if (count, word) in best) or memories[0].title

"""Statements that a program writes from one template, with other names and numbers each time."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import regex

from core.text_caches import cached_briefly
from memory.indexing.terms import UNSPACED

_PART = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+"
_WORD = regex.compile(rf"[{UNSPACED}]|{_PART}(?:[-./:_@]{_PART})*", regex.VERSION1)
_BLANK = regex.compile(r"[\p{N}\p{Lu}]")
_NUMBER = re.compile(r"\d+")
_YEAR = re.compile(r"(?:19|20)\d\d")
_FEWEST = 4
"""Fewer statements of one shape may well be alike for what they say."""


class Bond(Enum):
    """Why two statements are alike."""

    MEANING = auto()
    TEMPLATE = auto()
    """One or both are written from a template, and they name different things."""
    SUBJECT = auto()
    """One or both are written from a template, and they name the same thing."""


class _Wording(NamedTuple):
    template: tuple[str, ...]
    """Its words, with a blank for each run of names and numbers."""
    blanks: tuple[str, ...]
    words: frozenset[str]


def bonds(text: str, others: Sequence[str]) -> list[Bond]:
    """Of a text with each of those that are most like it."""
    own, *theirs = wordings = [_wording(each) for each in [text, *others]]
    subjects = _subjects(wordings)

    def bond(other: _Wording) -> Bond:
        if own not in subjects and other not in subjects:
            return Bond.MEANING
        is_shared = subjects.get(own) in other.words or subjects.get(other) in own.words
        return Bond.SUBJECT if is_shared else Bond.TEMPLATE

    return list(map(bond, theirs))


def _subjects(wordings: Sequence[_Wording]) -> dict[_Wording, str | None]:
    """For each that is one of many with its template, the first word that few of those have."""
    series = defaultdict(set)
    for wording in wordings:
        if any(wording.template):
            series[wording.template].add(wording)
    subjects = {}
    for alike in series.values():
        if len(alike) >= _FEWEST:
            uses = Counter(word for wording in alike for word in set(wording.blanks))
            for wording in alike:
                rare = (word for word in wording.blanks if 2 * uses[word] <= len(alike))
                subjects[wording] = next(rare, None)
    return subjects


@cached_briefly(2048)
def _wording(text: str) -> _Wording:
    template: list[str] = []
    blanks, words = [], set()
    for before, word in pairwise(["", *_WORD.findall(text)]):
        # A small number names nothing by itself: order 12 is not warehouse 12.
        name = (f"{before} {word}" if word.isdigit() and len(word) < 4 else word).casefold()
        words.add(name)
        if not _BLANK.search(word):
            template.append(word)
            continue
        blanks.append(name)
        if template[-1:] != [""]:
            template.append("")
    return _Wording(tuple(template), tuple(blanks), frozenset(words))


def with_usual_numbers(older: str, newer: str) -> tuple[str, str] | None:
    """If only their numbers differ: two texts that stand for all pairs which differ there.

    None if they part only in their last words, where a value stands and no subject.
    """
    between = _NUMBER.split(older)
    parted_at = next((at for at, (a, b) in enumerate(zip(older, newer, strict=False)) if a != b), 0)
    if between != _NUMBER.split(newer) or older.count(" ", parted_at) < 2:
        return None
    old = new = between[0]
    numbers = zip(_NUMBER.findall(older), _NUMBER.findall(newer), between[1:], strict=True)
    for was, now, words in numbers:
        is_a_year = _YEAR.fullmatch(was) and _YEAR.fullmatch(now)
        # The short ones do for a month, a day or an hour too.
        one, other = (
            ("2024", "2025") if is_a_year else ("10", "12") if len(was) < 3 else ("140", "365")
        )
        old += one + words
        new += (one if was == now else other) + words
    return old, new

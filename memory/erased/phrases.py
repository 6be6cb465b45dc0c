"""Finds a phrase in all its spellings, by keyed digests of its words.

An erasure keeps those digests, so the same code finds the phrase again in a restored database.
"""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple
from uuid import UUID

import regex
from pydantic import BaseModel

from core.digests import private_digest
from memory.erased.readings import INVISIBLE, Reading, parted, readings
from memory.indexing.terms import UNSPACED, fold

_SHORTEST_JOINED = 6
_MOST_PARTS_OF_A_NAME = 4
_MOST_MARKS_IN_A_GAP = 8

# A word ends where its script does. Where no space parts words, each character is one.
_LATIN = r"[\p{Latin}\p{N}[\p{L}&&\p{Common}]]"
_WITHIN = r"\p{M}\p{Default_Ignorable_Code_Point}"
_SPACED_LATIN = rf"[{_LATIN}--[{UNSPACED}\uff70\uff9e\uff9f]]"
_SPACED_OTHER = rf"[\p{{L}}--[{_LATIN}{UNSPACED}]]"
_WORD = regex.compile(
    rf"{_SPACED_LATIN}[{_SPACED_LATIN}{_WITHIN}]*"
    rf"|{_SPACED_OTHER}[{_SPACED_OTHER}{_WITHIN}]*"
    r"|(?P<unspaced>(?=[\p{L}\p{N}])\X)",
    regex.VERSION1,
)
_SENTENCE_END = regex.compile(r"[.!?;]\s|[。！？；]")
_CLAUSE_END = regex.compile(r"[,，、]")


class Word(NamedTuple):
    plain: str
    start: int
    end: int
    is_unspaced: bool


def plain_form(text: str) -> str:
    if text.isascii():
        return text.lower()
    folded = fold(INVISIBLE.sub("", text))
    return regex.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.digit(digit[0], 0)), folded)


def words_of(text: str) -> list[Word]:
    found = _WORD.finditer(text, concurrent=False)
    return [Word(plain_form(w[0]), *w.span(), w.lastgroup is not None) for w in found]


def key_of(words: Sequence[str]) -> str:
    return private_digest("erased phrase", list(words))[:32]


def keys_in(text: str, lengths: Collection[int]) -> set[str]:
    """Those of every run of words in the text that has one of these lengths."""
    runs = set()
    for reading in readings(text):
        words = tuple(word.plain for word in words_of(reading.text))
        runs |= {words[at : at + n] for n in lengths for at in range(len(words) - n + 1)}
    return set(map(key_of, runs))


def _opening(word: str) -> str:
    """Short enough that thousands of words share it."""
    return key_of([word])[:3]


def _spelling_key(spelling: str) -> str:
    return private_digest("erased spelling", spelling)[:32]


class Phrase(BaseModel):
    """It holds no text, unless it was made `of` one, and then keeps that to itself."""

    keys: set[str]
    turned_keys: set[str] = set()
    """Of a name with its last part first. They count only with punctuation, as in "Lee, Ann"."""
    lengths: set[int]
    openings: set[str] | None = None
    """Of its first words, so that few runs of words need a digest."""
    is_name: bool = False
    has_stops: bool = False
    left_out: set[str] = set()
    digests: set[str] = set()
    """Those that it has as a masked value."""
    user_keys: set[UUID] = set()
    """Of the end user whose masked id it is."""
    _longest_words: set[str] = set()

    @classmethod
    def of(cls, text: str, left_out: Iterable[str] = ()) -> "Phrase":
        given = words_of(text)
        forms = {tuple(word.plain for word in words_of(each.text)) for each in readings(text)}
        forms -= {()}
        longest = {max(form, key=len) for form in forms}
        is_name = 2 <= len(given) <= _MOST_PARTS_OF_A_NAME and all(
            w.plain.isalpha() and not w.is_unspaced for w in given
        )
        forms |= {each for form in forms for each in _partly_joined(form)} if is_name else set()
        turned = {f[n:] + f[:n] for f in forms for n in range(1, len(f))} if is_name else set()
        joined = {("".join(form),) for form in forms if len("".join(form)) >= _SHORTEST_JOINED}
        if is_name and "," in text:
            forms |= turned
        phrase = cls(
            keys=set(map(key_of, forms | joined)),
            turned_keys=set(map(key_of, turned)),
            lengths={len(form) for form in forms | joined},
            openings={_opening(form[0]) for form in forms | joined | turned},
            is_name=is_name,
            has_stops=_has_a_stop(text, given),
            left_out=set(map(_spelling_key, left_out)),
        )
        phrase._longest_words = longest
        return phrase

    @classmethod
    def any_of(cls, phrases: Sequence["Phrase"]) -> "Phrase":
        """It finds at least what each of them does."""
        openings = [phrase.openings for phrase in phrases]
        return cls(
            keys={key for phrase in phrases for key in phrase.keys | phrase.turned_keys},
            lengths={length for phrase in phrases for length in phrase.lengths},
            openings=None if None in openings else {o for each in openings for o in each or ()},
            is_name=True,
            has_stops=True,
        )

    @property
    def longest_words(self) -> set[str]:
        """Every spelling has one of these in its plain form. Empty if the text is not known."""
        return self._longest_words

    def spellings_in(self, text: str) -> set[str]:
        """Each as it is written there, also those that are left out."""
        found: set[str] = set()
        for reading in readings(text):
            if self._may_be_in(reading.text):
                found.update(self._matches(reading))
                if self.is_name and (cut := parted(reading)) is not reading:
                    found.update(self._matches(cut))
        return found

    def counts(self, spelling: str) -> bool:
        return not self.left_out or _spelling_key(spelling) not in self.left_out

    def _may_be_in(self, text: str) -> bool:
        longest = self.longest_words
        return not longest or any(map(plain_form(text).__contains__, longest))

    def _matches(self, reading: Reading) -> Iterator[str]:
        words = words_of(reading.text)
        for at in (at for at, word in enumerate(words) if self._may_open(word.plain)):
            for run in (words[at : at + n] for n in self.lengths if at + n <= len(words)):
                if self._is_spelt_by(reading.text, run):
                    spelling = reading.as_written(run[0].start, run[-1].end)
                    # Or JoAnn Lee would be Ann Lee.
                    if not reading.parts_words or len(spelling.split()) == 1:
                        yield spelling

    def _is_spelt_by(self, text: str, run: list[Word]) -> bool:
        key = key_of([word.plain for word in run])
        if key not in self.keys and key not in self.turned_keys:
            return False
        marks = ["".join(text[a.end : b.start].split()) for a, b in pairwise(run)]
        is_close = self.has_stops or not _has_a_stop(text, run)
        # "Lee Ann" is someone else. So is "Lee" at the end of a quoted line before "Ann".
        return is_close and (key in self.keys or any(mark.strip(">") for mark in marks))

    def _may_open(self, word: str) -> bool:
        if self.openings is None:
            return True
        if word not in self._opens:
            self._opens[word] = _opening(word) in self.openings
        return self._opens[word]

    @cached_property
    def _opens(self) -> dict[str, bool]:
        return {}


def _partly_joined(form: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """As in siobhan.obrien and annemarie.roy."""
    for length in range(2, min(len(form), _MOST_PARTS_OF_A_NAME + 1)):
        for cuts in combinations(range(1, len(form)), length - 1):
            yield tuple("".join(form[a:b]) for a, b in pairwise([0, *cuts, len(form)]))


def _has_a_stop(text: str, words: list[Word]) -> bool:
    """Whether more parts two of them than a name would have. An initial may have its full stop."""
    for word, following in pairwise(words):
        gap = text[word.end : following.start]
        if word.is_unspaced and following.is_unspaced:
            is_stop = _CLAUSE_END.search(gap) or _SENTENCE_END.search(gap)
        else:
            is_stop = _SENTENCE_END.search(gap) if len(word.plain) > 2 else None
        if is_stop or len("".join(gap.split())) > _MOST_MARKS_IN_A_GAP:
            return True
    return False

"""Whether two texts are one statement. Merging relies on it, so it errs towards no."""

import re
from collections import defaultdict

from core.text_caches import cached_briefly
from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.verbs import find_verb
from knowledge.facts.comparison.words import Sort, Word, sentences_of, words_of

_LONGEST_SENTENCE = 400
_SILENT = frozenset({"the", "'s", ",", ".", "!", "currently", "do", "does"})
_INTERCHANGEABLE = {
    word: group[0]
    for group in map(
        str.split,
        """is are am : =, a an, each every, starts begins, start begin, needs requires,
        need require, allowed permitted, favourite favorite, colour color, lives resides,
        repository repo, database db, production prod, configuration config, documentation docs,
        maximum max, minimum min""".split(","),  # noqa: SIM905
    )
    for word in group
}
_LETTERS = re.compile(r"[^\W\d_]+")
_DOTTED = re.compile(r"(?<![\w.)])\.+/?\w+")
_CASE_MATTERS = re.compile(r"[/_\d]")

Form = tuple[str, ...]


def says_the_same(a: str, b: str) -> bool:
    """Equal but for spelling, units, articles, voice and the place of an opening phrase."""
    return a == b or (
        is_worded_alike(a, b) and not _differ_in_case(a, b) and not _differ_in_dots(a, b)
    )


def is_worded_alike(a: str, b: str) -> bool:
    """The same, or told apart only by case, as `ls -r` is from `ls -R`."""
    return bool(_forms(a)) and _forms(a) == _forms(b)


def _differ_in_dots(a: str, b: str) -> bool:
    """As `./build` does from `/build`, and .5 from 5."""
    return sorted(_DOTTED.findall(a)) != sorted(_DOTTED.findall(b))


def _differ_in_case(a: str, b: str) -> bool:
    # Where both open with a word, its capital was chosen: Polish is not polish.
    for ours, theirs in zip(_openings(a), _openings(b), strict=False):
        if ours != theirs and ours.casefold() == theirs.casefold() not in v.FUNCTION:
            return True
    first, second = _cases(a), _cases(b)
    return any(
        ours.isdisjoint(theirs)
        for word in first.keys() & second.keys()
        for ours, theirs in zip(first[word], second[word], strict=False)
    )


def _openings(text: str) -> list[str]:
    return [word[0] for sentence in sentences_of(text) if (word := _LETTERS.match(sentence))]


def _cases(text: str) -> dict[str, list[set[str]]]:
    """How each word is written, each time. A capital that opens a sentence tells nothing."""
    found = defaultdict(list)
    for sentence in sentences_of(text):
        for letters in _LETTERS.finditer(sentence):
            word = letters[0]
            ways = {word, word[0].lower() + word[1:]} if letters.start() == 0 else {word}
            found[word.casefold()].append(ways)
    return found


@cached_briefly(2048)
def _forms(text: str) -> tuple[Form, ...]:
    return tuple(filter(None, map(_form, sentences_of(text))))


def _form(sentence: str) -> Form:
    if len(sentence) > _LONGEST_SENTENCE:
        return (sentence,)

    def spelt(words: list[Word]) -> Form:
        return tuple(_spelling(word, sentence) for word in words if not _is_silent(word))

    words = words_of(sentence)
    opening: list[Word] = []
    texts = [word.text for word in words]
    if texts[:1] in (["in"], ["on"], ["for"], ["at"]) and "," in texts:
        opening, words = words[: texts.index(",")], words[texts.index(",") + 1 :]
    if not (start := find_verb(words)):
        return spelt(words + opening)
    subject, verb, rest = _without_of(words[:start]), words[start], words[start + 1 :] + opening
    if verb.text in ("is", "are") and _is_passive(rest):
        return (*spelt(_without_of(rest[2:])), _present(rest[0]), *spelt(subject))
    if verb.text == "is" and _is_name(subject) and any(w.text in ("the", "'s") for w in rest[:2]):
        subject, rest = _without_of(rest), subject
    is_present = verb.is_content and not v.is_past_form(verb.text)
    return (*spelt(subject), *([_present(verb)] if is_present else spelt([verb])), *spelt(rest))


def _is_silent(word: Word) -> bool:
    return word.text in _SILENT and not word.is_content


def _is_name(words: list[Word]) -> bool:
    return words[0].is_content and all(word.sort is Sort.NAME for word in words[1:])


def _is_passive(rest: list[Word]) -> bool:
    if len(rest) < 3 or not v.is_past_form(rest[0].text) or rest[1].text != "by":
        return False
    return all(word.is_content or _is_silent(word) for word in rest[2:])


def _without_of(words: list[Word]) -> list[Word]:
    """ "The timeout of the gateway" as "the gateway timeout"."""
    grammar = [word for word in words if not word.is_content and not _is_silent(word)]
    if [word.text for word in grammar] != ["of"]:
        return words
    place = words.index(grammar[0])
    return words[place + 1 :] + words[:place]


def _present(verb: Word) -> str:
    return v.stem_of(_INTERCHANGEABLE.get(verb.text, verb.text))


def _spelling(word: Word, sentence: str) -> str:
    if word.measure:
        # 1.10 is not 1.1 when it is a version, nor 007 the same agent as 7.
        is_literal = re.fullmatch(r"\d+\.\d+|0\d+|\d{15}|\w+days|mid-\w+", word.text)
        # Nor is 1 Gb the same as 1000 MB.
        is_in_bits = re.search(r"[KMGT]i?b\b", sentence[word.start : word.end])
        return word.text if is_literal or is_in_bits else word.key
    if _CASE_MATTERS.search(word.text):
        return sentence[word.start : word.end]
    return _INTERCHANGEABLE.get(word.text, word.text)

"""From two texts to a finding. A model judges English, and the likeness of words the rest."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product

from core.text_caches import cached_briefly
from inference import configured
from inference.entailment import Entailment
from inference.errors import ModelUnavailable, warn_of
from inference.runtime import threads
from knowledge.facts.comparison import vocabulary as v
from knowledge.facts.comparison.certainty import reports_a_change
from knowledge.facts.comparison.findings import Finding, Verdict
from knowledge.facts.comparison.look_alikes import differ_in_a_value
from knowledge.facts.comparison.sameness import is_worded_alike
from knowledge.facts.comparison.templates import with_usual_numbers
from knowledge.facts.comparison.words import sentences_of, words_of

# These were chosen on the open pairs and on true sentences: see `bench/pairs/README.md`.
_SUSPECTS = 0.15
_DISMISSES = 0.01
_AGREES = 0.9
_LIKELY = 0.98
_MOST_UNSHARED = 12
"""Statements that differ in more words are about different things, whatever the model thinks."""
_MOST_SENTENCES = 40
_MOST_QUESTIONS = 3

_REPORTED = "The later one reports that this has changed."
_GUESSED = "The later one may give another value or state for the same thing."
_PARTLY = "The later one may change a part of what the earlier says."
_ALIKE = Finding(Verdict.SUSPECT, 0.5, "The later one says nearly the same, with another value.")

_SPOKEN = re.compile(
    r"(?:[\[(][^\])]{1,60}[\])] *)?(?!(?:Correction|Update|Note|FYI)\b)"
    r"(?:[A-Z]\w+(?: [A-Z]\w+)?|user|assistant): (?is:.*?(?:[!?]|\b(?:i|my|me|you|your|we)\b))"
)
_PERSONAL = re.compile(
    r"(?i)\b(?:(?-i:I)|^i|my|mine|myself|me|(?:the|this) user|^user)\b(?![-/.]\w)"
)
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?) ?[^\W\d_]+")
_SEVERAL_FACTS = re.compile(r"\b(?:and|but|while)\b")


def compare(older: str, newer: str, *, thorough: bool = True) -> Finding | None:
    """None if nothing suggests a change. Unless `thorough`, only look-alikes are considered."""
    is_reported = reports_a_change(older, newer)
    questions = list(islice(_candidates(older, newer, thorough or is_reported), _MOST_QUESTIONS))
    # That something was said stays true, whatever is said next.
    if (
        not questions
        or _SPOKEN.match(older)
        or _SPOKEN.match(newer)
        or is_worded_alike(older, newer)
    ):
        return None
    model = _model_for(older, newer)
    for old, new in questions:
        if (belief := belief_of(model, old, new)) is None:
            if differ_in_a_value(old, new):
                return _ALIKE
        elif belief >= _SUSPECTS:
            if old != older or len(_sentences(old)) > 1:
                return Finding(Verdict.SUSPECT, belief, _PARTLY, used_model=True)
            if belief >= _AGREES and is_reported:
                return Finding(Verdict.REPLACES, belief, _REPORTED, used_model=True)
            is_likely = belief >= _LIKELY and not _SEVERAL_FACTS.search(old)
            verdict = Verdict.LIKELY if is_likely else Verdict.SUSPECT
            return Finding(verdict, belief, _GUESSED, used_model=True)
    return None


def compare_ahead(pairs: Iterable[tuple[str, str]]) -> None:
    """Asks the model on several cores, so that `compare` finds its answers waiting."""
    list(threads.map(lambda pair: compare(*pair), pairs))


def differ_only_in_subject(older: str, newer: str) -> bool:
    """For two of one template: whether its numbers that differ here name another thing.

    The model is asked once for a template and the places that differ, and not for each pair.
    """
    usual = with_usual_numbers(older, newer)
    belief = belief_of(_model_for(*usual), *usual) if usual else None
    return belief is not None and belief < _DISMISSES


def _model_for(older: str, newer: str) -> Entailment | None:
    return configured.entailment() if _is_english(older) or _is_english(newer) else None


def is_personal(text: str) -> bool:
    """Whether it speaks of its writer or of "the user", who is someone else for each writer."""
    return bool(_PERSONAL.search(text))


def _candidates(older: str, newer: str, thorough: bool) -> Iterator[tuple[str, str]]:
    """The texts whole if they are close, and then their sentences that look alike."""
    is_close = thorough and len(_keys(older) ^ _keys(newer)) <= _MOST_UNSHARED
    if is_close or differ_in_a_value(older, newer):
        yield older, newer
    olds, news = _sentences(older), _sentences(newer)
    if len(olds) > 1 or len(news) > 1:
        pairs = product((s for s in olds if s not in news), (s for s in news if s not in olds))
        yield from (pair for pair in pairs if differ_in_a_value(*pair))


@cached_briefly(512)
def _is_english(text: str) -> bool:
    return bool(re.search(r"\bI['’ ]", text)) or any(
        word in v.ONLY_ENGLISH or (word.endswith(("s", "ed")) and v.key_of(word) in v.VERBS)
        for word in re.findall(r"[^\W\d_]+", text.lower())
    )


def belief_of(model: Entailment | None, older: str, newer: str) -> float | None:
    try:
        return _staleness(model, older, newer) if model else None
    except ModelUnavailable as error:
        warn_of(error)
        return None


# Two notes of a bulk load find one another, and so the same pair comes up twice.
@cached_briefly(4096)
def _staleness(model: Entailment, older: str, newer: str) -> float | None:
    return model.staleness(older, _in_units_of(older, newer))


def _in_units_of(older: str, newer: str) -> str:
    """The model cannot convert, and takes any amount in another unit for the same."""
    units = {
        old.measure.dimension: (older[old.start + found.end(1) : old.end], size)
        for old in words_of(older)
        if old.measure and (found := _AMOUNT.fullmatch(old.text)) and float(found[1])
        if (size := old.measure.amount / float(found[1]))
    }
    for word in reversed(words_of(newer)):
        if word.measure and word.measure.unit and word.measure.dimension in units:
            unit, size = units[word.measure.dimension]
            newer = f"{newer[: word.start]}{word.measure.amount / size:g}{unit}{newer[word.end :]}"
    return newer


def _sentences(text: str) -> Sequence[str]:
    return sentences_of(text)[:_MOST_SENTENCES]


@cached_briefly(512)
def _keys(text: str) -> frozenset[str]:
    words = (word for sentence in _sentences(text) for word in words_of(sentence))
    return frozenset(word.key for word in words if word.is_content and not word.measure)

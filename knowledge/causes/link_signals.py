"""What suggests that a new bead speaks of an earlier memory, and as its cause or its effect."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inference.embedding.base import Vector
from knowledge.causes import cues
from knowledge.causes.beads import BECAUSE, Sketch
from memory.indexing.terms import query_terms

Floats = NDArray[np.float64]
Signals = dict[str, Floats]
"""Each has a value for every candidate."""

_LONGEST = 1000
_OPENING_WORDS = 6
_MOST_PHRASES = 8
# "Complaint" and "complained" have different stems, but begin alike.
_BEGINNING = 5
# The cosine of unrelated texts.
_CHANCE = 0.15
_ALIKE = 0.25
_WORD_OR_MARK = re.compile(r"[\w'’-]+|[^\w\s]")


class Candidate(NamedTuple):
    text: str
    vector: Vector | None
    is_of_session: bool
    topic: Vector | None = None
    """The mean vector of its session."""


@dataclass(frozen=True)
class Telling:
    """A new bead, taken apart."""

    news: str
    """Without questions and errands. Empty if nothing else is said."""
    questions: str
    reason: str
    """The cause that it gives, if any."""
    effect: str
    """What it gives that cause for."""
    phrases: list[str]
    points_back: bool
    """Whether it opens as "So we ..." does, with a cause that only the turn before can hold."""
    tells_of_change: bool

    @classmethod
    def of(cls, sketch: Sketch) -> Self:
        news = " ".join(filter(cues.is_news, sketch.lines))[:_LONGEST]
        clauses = _clauses(sketch)
        told = [each for each in clauses if cues.says_something(each.cause)]
        reason = " ".join(each.cause for each in told)[:_LONGEST]
        return cls(
            news,
            " ".join(line for line in sketch.lines if line.endswith("?"))[:_LONGEST],
            reason,
            " ".join(each.effect for each in told)[:_LONGEST],
            _phrases(news)[:_MOST_PHRASES],
            points_back=len(told) < len(clauses),
            tells_of_change=bool(clauses) or cues.tells_of_change(news),
        )


def signals_of(
    telling: Telling,
    candidates: list[Candidate],
    *,
    vectors: Mapping[str, Vector],
    rarities: Mapping[str, float],
    on_usual_scale: Callable[[Floats], Floats],
) -> Signals:
    """`vectors` are those of the news, the reason and the phrases, as far as they have any."""
    signals = _by_words(telling, candidates, rarities)
    signals |= _by_meaning(telling, candidates, vectors, on_usual_scale)
    # With no vector, words stand in for meaning.
    has_none = [not vectors or each.vector is None for each in candidates]
    signals["meaning"][has_none] = np.minimum(signals["shared_words"] / 3, 0.5)[has_none]
    # "The reason is the outage" finds no cause of the outage.
    is_the_reason = bool(telling.reason) & (signals["words_of_reason"] > signals["words_of_effect"])
    return signals | {
        # Past a point, closeness means a like event, and no longer one that is referred to.
        "likeness": np.maximum(signals["meaning"] - _ALIKE, 0),
        "always": np.ones(len(candidates)),
        "same_session": np.array([each.is_of_session for each in candidates], float),
        "tells_of_change": np.full(len(candidates), float(telling.tells_of_change)),
        "finding": ~is_the_reason * float(cues.is_a_finding(telling.news)),
    }


def _by_words(
    telling: Telling, candidates: list[Candidate], rarities: Mapping[str, float]
) -> Signals:
    terms = [query_terms(each.text) for each in candidates]
    words = list(map(set, terms))
    known, beginnings = set[str]().union(*words), [set(map(_beginning, each)) for each in words]
    news = [" ".join(filter(cues.is_news, cues.prose_sentences(c.text))) for c in candidates]

    def shared(text: str) -> Floats:
        """Rare words count most, and many count for no more than three."""
        # Search leaves out a long query's commonest words, and those that no memory has.
        weights = {w: rarities.get(w, w not in known) ** 2 for w in query_terms(text)}
        found = ([v for w, v in weights.items() if _beginning(w) in its] for its in beginnings)
        return np.array([sum(sorted(each)[-3:]) for each in found], float)

    def repeated(text: str) -> Floats:
        own = set(query_terms(text))
        return np.array([len(own & its) / max(len(own), 1) for its in words])

    opening = set(query_terms(telling.news)[:2])
    # With no connective, a sentence names its cause as its subject.
    cause = telling.reason or " ".join(telling.news.split()[:_OPENING_WORDS])
    return {
        "shared_words": shared(f"{telling.news} {telling.questions}"),
        "words_of_reason": shared(cause),
        "words_of_effect": shared(f"{telling.effect} {telling.questions}"),
        "words_of_reference": shared(" ".join(cues.references(telling.news))),
        "repetition": repeated(telling.news),
        "repeats_effect": repeated(telling.effect or telling.news),
        "opens_alike": np.array([len(opening.intersection(its[:2])) / 2 for its in terms]),
        "news": np.array([min(len(query_terms(each)) / 16, 1) for each in news]),
    }


def _by_meaning(
    telling: Telling,
    candidates: list[Candidate],
    vectors: Mapping[str, Vector],
    on_usual_scale: Callable[[Floats], Floats],
) -> Signals:
    names = ("meaning", "meaning_of_reason", "meaning_of_phrase", "commonplace", "same_topic")
    signals = {name: np.zeros(len(candidates)) for name in names}
    places = [place for place, each in enumerate(candidates) if each.vector is not None]
    if not vectors or not places:
        return signals
    stored = np.array([candidates[place].vector for place in places])

    def closeness(vector: Vector) -> Floats:
        return on_usual_scale(stored @ vector) - _CHANCE

    signals["meaning"][places] = closeness(vectors[telling.news])
    if telling.reason in vectors:
        signals["meaning_of_reason"][places] = closeness(vectors[telling.reason])
    # A cause is named in a few words of the whole, and those single it out from the rest.
    if by_phrase := [closeness(vectors[each]) for each in telling.phrases if each in vectors]:
        signals["meaning_of_phrase"][places] = np.max([c - c.mean() for c in by_phrase], axis=0)
    # What is close to all the others is close to anything.
    likeness = closeness(stored.mean(axis=0))
    signals["commonplace"][places] = likeness - likeness.mean()

    # What else two sessions speak of shows a shared subject where the two beads share no word.
    known = [candidates[place] for place in places]
    topics = np.array([each.vector if each.topic is None else each.topic for each in known])
    is_own = np.array([each.is_of_session for each in known])
    own = np.mean([vectors[telling.news], *stored[is_own]], axis=0) - topics.mean(axis=0)
    agreement = on_usual_scale(topics @ own)
    signals["same_topic"][places] = (agreement - agreement.mean()) * ~is_own
    return signals


def _beginning(term: str) -> str:
    return term[:_BEGINNING] if term.isalpha() else term


def _phrases(text: str) -> list[str]:
    """The runs of words between stop words and marks, longest first."""
    runs = groupby(_WORD_OR_MARK.findall(text), key=lambda word: bool(query_terms(word)))
    phrases = dict.fromkeys(" ".join(words) for tells, words in runs if tells)
    return sorted(phrases, key=lambda phrase: -len(phrase))


def _clauses(sketch: Sketch) -> list[cues.Clauses]:
    found = []
    for place, line in enumerate(sketch.lines):
        if line.startswith(BECAUSE):
            found.append(cues.Clauses(line.removeprefix(BECAUSE), sketch.lines[0], 1.0))
        elif not line.endswith("?") and (parts := cues.clauses(line)):
            if not cues.says_something(parts.cause):
                # The first line may have been said after the others.
                earlier = sketch.lines[:place] or filter(cues.is_news, sketch.lines[:0:-1])
                parts = parts._replace(cause=[parts.cause, *earlier][-1])
            found.append(parts)
    return sorted(found, key=lambda parts: -parts.sureness)[:2]

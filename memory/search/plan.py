"""What a query asks for, read against the words and speakers that the reader can see."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from operator import attrgetter

from django.utils import timezone

from core.errors import Unavailable
from governance.screening import Screen
from inference.embedding.base import Vector
from inference.embedding.survey import Survey
from memory.indexing import dates, spaces, traits, vectors
from memory.indexing.function_words import without_function_words
from memory.indexing.subjects import LONGEST_NAME, key_of, names_in
from memory.indexing.terms import identifiers, joined_pairs, query_terms, words
from memory.models import TermCount
from memory.search import speakers, wording
from memory.search.counts import Count, Vocabulary
from memory.search.profile import Profile, search_settings
from memory.search.request import SearchRequest

MAX_TERMS = 32
MAX_SPEAKERS = 4

_ASKS_FOR_NAME = re.compile(r"(?i)\b(?:who|whom|where|which|name[sd]?|called)\b")


@dataclass(frozen=True, slots=True)
class Term:
    text: str
    count: Count
    rarity: float
    is_identifier: bool


@dataclass(frozen=True, slots=True)
class Word:
    columns: list[int]
    """The places of its spellings among the plan's terms. None if no memory has any."""
    rarity: float


@dataclass(frozen=True, slots=True)
class Named:
    text: str
    word: Word
    """Its rarest, which a memory must have to count as mentioning it."""
    is_the_subject: bool
    """Whether the query is about it, as far as can be told. Or else it may be an aside."""


@dataclass(frozen=True)
class Plan:
    query: str
    vector: Vector | None
    """None while the embedder is down, and for a query that it cannot read."""
    is_degraded: bool
    """Whether the embedder is down."""
    is_foreign: bool
    """Whether the embedder reads its letters, but knows little of its language."""
    space: int
    survey: Survey | None
    terms: list[Term]
    """The rarest first."""
    speakers: dict[str, Count]
    """In the order in which the query names them."""
    names: list[Named]
    """Less those of speakers."""
    topic: list[Word]
    """The words that say what it is about: no speaker's name, no date, no "tell me"."""
    subjects: dict[int, float]
    """Each of its phrases as a memory's `subject`, with its share of the query's rarity."""
    period: dates.Period | None
    offset: int | None
    """The asker's, if the request tells it."""
    asks_when: bool
    asks_for_name: bool
    workspace: str | None
    now: datetime
    """The time that the question is asked from."""
    profile: Profile
    """With the request's own `top_k` and floors."""
    words: Count
    folds_copies: bool

    @cached_property
    def vector_literal(self) -> str | None:
        return None if self.vector is None else vectors.literal(self.vector)


def plan_query(request: SearchRequest, vocabulary: Vocabulary, profile: Profile) -> Plan:
    screen = Screen("read")
    query = screen.text(request.query)
    worded = without_function_words(query)
    texts, pairs = query_terms(worded, variants=True), joined_pairs(worded)[:MAX_TERMS]
    keys = dict.fromkeys(filter(None, map(_name_key, traits.NAME.finditer(query))))
    wanted = [TermCount.ALL_WORDS, *texts, *pairs]
    counts = vocabulary.counts(wanted + [TermCount.SPEAKER + key for key in keys])
    everything = counts.get(TermCount.ALL_WORDS, Count())

    names = wording.names_in(query)
    speaker_by_key = _speakers(vocabulary, list(keys), names, counts)
    # A word that no memory holds today may be in an earlier version of one.
    texts = [text for text in texts if text in counts or request.known_at]
    texts += [pair for pair in pairs if pair in counts and pair not in texts]
    terms = _terms(query, texts, counts, speaker_by_key)

    topic = _without_speakers(query, names, speaker_by_key)
    embedded = _embedded(request, topic if query_terms(topic) else query)
    vector = embedded[0] if embedded else None
    space = None if vector is None else spaces.load(spaces.current_id(), "query")

    moment = request.valid_at or request.known_at
    asked_at = request.reference_datetime or moment
    now = asked_at or timezone.now()
    period = dates.asked_period(query, now.date())
    places = {term.text: place for place, term in enumerate(terms)}

    def word(spellings: tuple[str, ...]) -> Word:
        rarity = min(counts.get(text, Count()).rarity(everything) for text in spellings)
        return Word([places[text] for text in spellings if text in places], rarity)

    is_personal = wording.is_personal(query)
    aside = wording.ASKING.union(query_terms(period.wording if period else ""))
    knobs = request.model_dump(
        include={"top_k", "min_similarity", "min_relevance"}, exclude_none=True
    )
    return Plan(
        query=query,
        vector=vector,
        is_degraded=embedded is None,
        is_foreign=space is not None and worded != query and space.embedder.knows_one_language(),
        space=spaces.current_id(),
        survey=space.survey if space else None,
        terms=terms,
        speakers={who: counts[TermCount.SPEAKER + who] for who in speaker_by_key.values()},
        names=[
            Named(
                name.text,
                max(map(word, name.words), key=attrgetter("rarity")),
                name.is_proper and not is_personal,
            )
            for name in names
            if _first_key(name.text) not in speaker_by_key
        ],
        topic=[
            word(each)
            for each in dict.fromkeys(words(without_function_words(topic)))
            if each[0] not in aside
        ][:MAX_TERMS],
        subjects=_subjects(worded, terms),
        period=period,
        offset=None if asked_at is None else dates.offset_of(asked_at),
        asks_when=dates.asks_when(query),
        asks_for_name=bool(_ASKS_FOR_NAME.search(query)),
        workspace=request.workspace and screen.label(request.workspace),
        now=now,
        profile=profile.model_copy(update=knobs),
        words=everything,
        folds_copies=request.folds_copies(),
    )


def _name_key(found: re.Match[str]) -> str | None:
    return traits.name_key(found["name"])


def _first_key(name: str) -> str | None:
    return traits.speaker_in({"speaker": name})


def _terms(
    query: str, texts: list[str], counts: dict[str, Count], speaking: dict[str, str]
) -> list[Term]:
    nicknames = {text for key, who in speaking.items() if key != who for text in query_terms(key)}
    everything, whole = counts.get(TermCount.ALL_WORDS, Count()), identifiers(query)
    counted = ((text, counts.get(text, Count())) for text in texts if text not in nicknames)
    terms = [Term(text, count, count.rarity(everything), text in whole) for text, count in counted]
    return sorted(terms, key=lambda term: -term.rarity)[:MAX_TERMS]


def _embedded(request: SearchRequest, text: str) -> vectors.Vectors | None:
    embedded = vectors.try_embed([text], "query")
    if (
        embedded is None
        and (request.semantic_mode or search_settings.current().semantic_mode) == "required"
    ):
        message = "The embedder is down, and semantic_mode is required."
        raise Unavailable(message, code="SEMANTIC_BACKEND_UNAVAILABLE")
    return embedded


def _speakers(
    vocabulary: Vocabulary,
    keys: list[str],
    names: list[wording.Name],
    counts: dict[str, Count],
) -> dict[str, str]:
    """Whom each of the query's words names, in their order. It adds their counts."""
    meant = {key: key for key in keys if TermCount.SPEAKER + key in counts}
    people = {_first_key(name.text) for name in names if name.may_be_a_person}
    unsure = [key for key in keys if key in people and key not in meant][:MAX_SPEAKERS]
    if unsure and (known := speakers.known_speakers(vocabulary)):
        for key in unsure:
            term = next((term for term in query_terms(key) if term in counts), None)
            if who := speakers.speaker_meant(vocabulary.scope, known, key, term):
                counts |= vocabulary.counts([TermCount.SPEAKER + who])
                meant |= {key: who} if TermCount.SPEAKER + who in counts else {}
    return {key: meant[key] for key in [key for key in keys if key in meant][:MAX_SPEAKERS]}


def _without_speakers(query: str, names: list[wording.Name], speaking: dict[str, str]) -> str:
    """Their names would pull the query's vector towards every "Thanks, Dana!"."""
    theirs = " ".join(name.text for name in names if _first_key(name.text) in speaking)
    keys = {*speaking, *map(_name_key, traits.NAME.finditer(theirs))} - {None}
    return traits.NAME.sub(lambda found: "" if _name_key(found) in keys else found[0], query)


def _subjects(query: str, terms: list[Term]) -> dict[int, float]:
    squares = {term.text: term.rarity**2 for term in terms}
    total, subjects = sum(squares.values()), {}
    # Any sentence begins with some word, so one alone says nothing unless it is a name.
    named = names_in(query)
    spelt = [spellings[0] for spellings in words(query)[: 2 * MAX_TERMS]]
    for start in range(len(spelt)):
        phrase = tuple(takewhile(squares.__contains__, spelt[start : start + LONGEST_NAME]))
        for end in range(1 if phrase[:1] in named else 2, len(phrase) + 1):
            share = sum(squares[term] for term in set(phrase[:end])) / total
            subjects[key_of(phrase[:end])] = math.sqrt(share)
    return subjects

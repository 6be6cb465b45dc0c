"""The signals. Each gives every candidate a value, and a score is their weighted sum.

Scores are log-odds: adding 0.7 doubles a memory's odds of being the one that was wanted.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from django.utils.functional import cached_property

from memory.indexing.columns import key
from memory.indexing.keywords import K1, B
from memory.indexing.terms import query_terms
from memory.models import MemoryType
from memory.search import periods
from memory.search.counts import Count
from memory.search.plan import Plan
from memory.search.pool import NEAR, REACH, Flags, Floats, Pool
from memory.search.profile import Profile

NOTABLE_RANK = 24
CLOSEST_GUESS = 0.6
LATER_SPEAKER = 0.8
# How much a word counts for a turn when it is said from three turns before to three after. In
# the middle are the other pieces of the same turn.
_CONTEXT = np.array([0.5, 0.7, 0.8, 0.6, 0.6, 0.5, 0.3])
# A subject lasts for some turns, the more so when one thought is sent as several short messages.
_LINGERING = 0.85 ** np.abs(np.arange(-REACH, REACH + 1))

_PASSING = "task episode action blocked tool_call context session_start checkpoint"
_LASTING = "decision procedure preference design_principle rule lesson precedent"
# How fast each type fades, beside a fact.
_PACES = {key(MemoryType(name)): 3.0 for name in _PASSING.split()}
_PACES |= {key(MemoryType(name)): 0.25 for name in _LASTING.split()}


@dataclass
class Evidence:
    """A plan and its pool, with what several signals share."""

    plan: Plan
    pool: Pool

    @cached_property
    def today(self) -> float:
        return self.plan.now.timestamp() / 86_400

    @cached_property
    def rarities(self) -> Floats:
        """Of unit length, so that keyword values are on one scale for queries of any length."""
        rarities = [term.rarity for term in self.plan.terms]
        if len(self.pool.copies):
            # That a thing was said many times makes its words no commoner.
            again = self.pool.has_term[self.pool.copies].sum(axis=0).tolist()
            everything = Count(self.plan.words.readable - len(self.pool.copies))
            rarities = [
                Count(max(term.count.readable - n, 0)).rarity(everything)
                for term, n in zip(self.plan.terms, again, strict=True)
            ]
        return np.array(rarities) / (math.hypot(*rarities) or 1)

    @cached_property
    def matches(self) -> Floats:
        """BM25's share of each term, for each candidate."""
        words, pool = self.plan.words, self.pool
        average = max(words.occurrences, 1) / max(words.readable, 1)
        damping = K1 * (1 - B) + K1 * B / average * pool.length
        return pool.frequencies / (pool.frequencies + damping[:, None])

    @cached_property
    def keyword_match(self) -> Floats:
        return self.weighed(self.matches.T)

    def weighed(self, by_term: Floats | Flags) -> Floats:
        """Not by `@`, whose sums depend on a row's place, so that copies would not tie."""
        return np.asarray(np.add.reduce(by_term * self.rarities[:, None]))

    @cached_property
    def cosines(self) -> Floats:
        """A memory that awaits its vector is taken to be as close as its words suggest."""
        if self.plan.survey is None:
            return np.zeros(self.pool.size)
        cosines = self.plan.survey.on_usual_scale(self.pool.cosine)
        if (is_waiting := np.isnan(cosines)).any():
            cosines[is_waiting] = np.minimum(self.keyword_match[is_waiting], CLOSEST_GUESS)
        return np.asarray(cosines)

    @cached_property
    def notable(self) -> Floats:
        """How far a cosine stands out. Memories outside the pool do not, so they can count as 0."""
        rank = min(NOTABLE_RANK, self.pool.size // 2 + 1)
        return np.maximum(self.cosines - np.partition(self.cosines, -rank)[-rank], 0)

    @cached_property
    def matches_around(self) -> Floats:
        return self.pool.around(self.matches.T, -REACH, NEAR)

    @cached_property
    def by_named_speaker(self) -> Floats:
        values = np.zeros(self.pool.size)
        speakers, texts = self.pool.columns["speaker"], [term.text for term in self.plan.terms]
        for order, name in enumerate(self.plan.speakers):
            matches = speakers == name
            for own in set(query_terms(name)[:1]).intersection(texts):
                matches |= self.pool.has_term[:, texts.index(own)] & ~speakers.astype(np.bool_)
            # The first name is as a rule the question's subject.
            values = np.maximum(values, matches * (LATER_SPEAKER if order else 1.0))
        return values

    @cached_property
    def in_period(self) -> Floats:
        return periods.nearness(self.plan, self.pool.columns)

    @cached_property
    def detail(self) -> float:
        """1 for a query of usual length. The more it says, the more turns that is spread over."""
        return float((min(len(self.plan.terms) + 1, 12) / 5.5) ** 0.25)

    def idle_days(self, since: Floats) -> Floats:
        """Since then, or since a later use. A pinned memory is never idle."""
        idle = np.maximum(self.today - np.fmax(since, self.pool.last_used), 0)
        return np.where(self.pool.pinned, 0, idle)


def meaning(e: Evidence) -> Floats:
    return e.cosines


def keywords(e: Evidence) -> Floats:
    """A turn that is short and has the word is seldom the better answer, except as to "when"."""
    return e.keyword_match * (~e.pool.is_turn | e.plan.asks_when)


def subject(e: Evidence) -> Floats:
    """Beginning with a name that the query has. A turn begins with its speaker's."""
    shares = map(e.plan.subjects.get, e.pool.columns["subject"].tolist(), repeat(0.0))
    return np.fromiter(shares, np.float64, e.pool.size) * ~e.pool.is_turn


def coverage(e: Evidence) -> Floats:
    """Having more of the query's words, however often and in however long a text."""
    return e.weighed(e.pool.has_term.T)


def identifier(e: Evidence) -> Floats:
    """Having the query's code, path or name whole. To a vector, E4417 and E4471 are alike."""
    whole = [term.is_identifier for term in e.plan.terms]
    if not any(whole):
        return np.zeros(e.pool.size)
    return e.pool.has_term[:, whole].sum(axis=1) / sum(whole)


def nearby_keywords(e: Evidence) -> Floats:
    """The query's words that a turn lacks and its neighbours have."""
    best = (e.matches_around[:, REACH - NEAR :] * _CONTEXT[:, None]).max(axis=1)
    return e.detail * e.weighed(np.maximum(best - e.matches.T, 0))


def earlier_keywords(e: Evidence) -> Floats:
    """Those that were said a while before it, and that it may go on from."""
    best = (e.matches_around[:, :REACH] * _LINGERING[:REACH, None]).max(axis=1)
    return e.weighed(np.maximum(best - e.matches.T, 0))


def nearby_meaning(e: Evidence) -> Floats:
    """Lying in a stretch of talk on the query's subject."""
    return (e.pool.around(e.notable) * _LINGERING[:, None]).max(axis=0) - e.notable


def answer(e: Evidence) -> Floats:
    """Following a question that resembles the query."""
    return e.pool.around(e.notable * e.pool.asks, -1, -1)[0]


def same_run(e: Evidence) -> Floats:
    """How much closer to the query the best turn of its run is."""
    best = np.zeros(e.pool.size)
    np.maximum.at(best, e.pool.run_numbers, e.notable)
    return e.detail * (best[e.pool.run_numbers] - e.notable)


def speaker(e: Evidence) -> Floats:
    """Being said by someone whom the query names or, with no speaker, being about them."""
    return e.by_named_speaker


def named_date(e: Evidence) -> Floats:
    """Dating from the period that the query names, or speaking of it."""
    return e.in_period


def says_when(e: Evidence) -> Floats:
    """A turn with no time in it is a poor answer to "when"."""
    return (e.pool.tells_time - 1) * (e.pool.is_turn & e.plan.asks_when)


def says_who(e: Evidence) -> Floats:
    """The answer to "who", "where" or "which" is as a rule a name."""
    return np.log1p(e.pool.name_count) * e.plan.asks_for_name


def self_report(e: Evidence) -> Floats:
    """A turn in which people speak of themselves, above all of what they did, tells most."""
    return e.pool.self_report * e.pool.is_turn


def opening(e: Evidence) -> Floats:
    """People bring their news first."""
    return np.fmax(np.exp(e.pool.position / -10), 0)


def statement(e: Evidence) -> Floats:
    """A question resembles the query, but does not answer it."""
    return -e.pool.question_share * e.pool.is_turn


def freshness(e: Evidence) -> Floats:
    """A memory that nobody uses fades, at the pace of its type."""
    pool, profile = e.pool, e.plan.profile
    since = pool.written
    if profile.freshness_reference:
        since = np.where(np.isnan(pool.begins), since, pool.begins)
    paces = np.fromiter(map(_PACES.get, pool.columns["memory_type"].tolist(), repeat(1.0)), float)
    left = np.maximum(1 - paces * e.idle_days(since) / profile.freshness_decay_days, 0)
    odds = profile.freshness_floor + (1 - profile.freshness_floor) * left
    ended = (pool.ends <= e.today) & ~pool.is_turn
    return np.log(np.maximum(np.where(ended, profile.freshness_floor / 2, odds), 1e-4))


def activation(e: Evidence) -> Floats:
    """Importance that fades while a memory lies idle, plus use. From 0 to 1."""
    pool = e.pool
    idle_hours = e.idle_days(pool.written) * 24
    level = pool.weight * np.exp(-0.01 * idle_hours) + 0.2 * np.log1p(np.fmax(pool.uses, 0))
    return np.minimum(level, 1.5) / 1.5


def recent_use(e: Evidence) -> Floats:
    pool, profile = e.pool, e.plan.profile
    left = np.minimum(1 - (e.today - pool.last_used) / profile.recall_decay_window_days, 1)
    return np.fmax(left * pool.uses / (pool.uses + 3), 0)


def importance(e: Evidence) -> Floats:
    return e.pool.weight


def workspace(e: Evidence) -> Floats:
    if e.plan.workspace is None:
        return np.zeros(e.pool.size)
    return np.asarray(e.pool.columns["workspace"] == key(e.plan.workspace), np.float64)


Signal = Callable[[Evidence], Floats]

# Fitted by `./run bench fit`.
BY_MEANING: dict[Signal, float] = {meaning: 10.9, nearby_meaning: 5.6, answer: 2.6, same_run: 3.3}
BY_WORDS: dict[Signal, float] = {keywords: 1.7, coverage: 2.6, subject: 1.6}
BY_WORDS |= {nearby_keywords: 4.1, earlier_keywords: 2.4}
BY_CUES: dict[Signal, float] = {speaker: 2.7, named_date: 4.8, says_when: 1.8, says_who: 1.2}
BY_CUES |= {self_report: 0.45, opening: 1.1, statement: 1.5}
_OF_TURNS = {nearby_keywords, earlier_keywords, nearby_meaning, answer, same_run, opening}
"""Among memories that are no turns, these are 0."""
# Not fitted: it is set to outweigh what a look-alike can gain by the other signals.
_IDENTIFIER_WEIGHT = 5.0
_RELEVANCE_RANGE = 10.0


def weights(profile: Profile) -> dict[Signal, float]:
    blend, usual = profile.similarity_blend, Profile.model_fields["fts_weight"].default
    by_meaning = blend * (1 - profile.fts_weight) / (1 - usual)
    by_words = blend * profile.fts_weight / usual
    return {
        **{signal: weight * by_meaning for signal, weight in BY_MEANING.items()},
        **{signal: weight * by_words for signal, weight in BY_WORDS.items()},
        **{signal: weight * blend for signal, weight in BY_CUES.items()},
        identifier: _IDENTIFIER_WEIGHT * by_words,
        freshness: 1.0,
        activation: profile.activation_weight,
        workspace: profile.workspace_weight,
        recent_use: math.log(profile.recall_boost_cap),
        importance: _RELEVANCE_RANGE * (1 - blend),
    }


def score_parts(evidence: Evidence) -> tuple[list[str], Floats]:
    """The names of the signals that count, and a row for each."""
    counting = {signal: w for signal, w in weights(evidence.plan.profile).items() if w}
    idle = () if evidence.pool.has_turns else _OF_TURNS
    values = np.zeros((len(counting), evidence.pool.size))
    for row, signal in enumerate(counting):
        if signal not in idle:
            values[row] = signal(evidence)
    values *= np.array(list(counting.values()))[:, None]
    return [signal.__name__ for signal in counting], values

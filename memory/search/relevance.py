"""How likely each candidate is to bear on the query at all.

A score compares the candidates of one search. Relevance compares across searches, tenants and
embedders, and no knob changes it. It is the lesser of two chances: that anything is known of the
query's subject, and that this candidate is on it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from memory.search.pool import NEAR, Flags, Floats
from memory.search.signals import Evidence, identifier

WEAK_BELOW = 0.5

# Log-odds that anything is known. The more memories there are, the closer the best comes by
# chance, and a name brings it closer whatever is asked. docs/benchmarks.md says how they were set.
KNOWN = {
    "always": -6.8,
    "support": 30.0,
    "coverage": 3.1,
    "size": -0.9,
    "named": -4.2,
    "unknown_names": -1.6,
}
_SIZES = 10, 2000

# Support is on the scale of `Survey.closeness`. At the first figure, the odds are even.
_EVEN, _STEEPNESS = 0.2, 20.0
# Beside a close match, it takes more to be worth reading.
_SHARE_OF_BEST = 0.4
_FOR_EVERY_WORD = 0.6
_FOR_IDENTIFIER = 0.55
_FOR_CUE = 0.13
_FROM_NEIGHBOUR = 0.8
_DOUBTFUL = 0.4
_OFF_THE_DATE = 0.3


@dataclass(frozen=True)
class Judgement:
    relevance: Floats
    lacking: dict[str, Flags]
    """For each name in the query, and for its date, the candidates that have nothing of it."""
    clues: dict[str, float]


def judge(e: Evidence, *, aliased: Floats) -> Judgement:
    plan, pool = e.plan, e.pool
    cued = _cued(e)
    # "What did Dana say yesterday?" is answered by whatever she said then.
    coverage = _coverage(e) if plan.topic else cued
    by_words = np.maximum(_FOR_IDENTIFIER * (identifier(e) > 0), _FOR_EVERY_WORD * aliased)
    support = np.maximum(support_of(_closeness(e), coverage), by_words) + _FOR_CUE * cued

    best = int(np.argmax(KNOWN["support"] * support + KNOWN["coverage"] * coverage))
    subjects = [name for name in plan.names if name.is_the_subject]
    clues = clues_of(support[best], coverage[best], plan.words.readable) | {
        "named": float(bool(subjects)),
        "unknown_names": min(sum(not name.word.columns for name in subjects), 3),
    }
    in_context = np.maximum(support, _FROM_NEIGHBOUR * _beside(e, support))
    relevance = chance(in_context, clues)
    if plan.is_foreign:
        # To the embedder, any two texts in that language are close.
        is_shown_by_words = (coverage >= 0.5) | (by_words > 0)
        relevance = np.where(is_shown_by_words, relevance, np.minimum(relevance, _DOUBTFUL))
    if not (plan.topic or plan.speakers or plan.period or plan.is_degraded):
        # "What do you know about me?" rules nothing out, and makes nothing sure.
        relevance = np.full(pool.size, _DOUBTFUL)

    lacking = {name.text: _beside(e, pool.having(name.word) + aliased) == 0 for name in plan.names}
    if plan.period is not None:
        lacking[plan.period.wording] = (e.in_period < _OFF_THE_DATE) & ~np.isnan(pool.begins)
    return Judgement(relevance, lacking, clues)


def _beside(e: Evidence, values: Floats) -> Floats:
    """The greatest of its own and those of the turns next to it."""
    return e.pool.around(values, -NEAR, NEAR).max(axis=0) if e.pool.has_turns else values


def clues_of(support: float, coverage: float, size: int) -> dict[str, float]:
    """Of the best candidate, among so many."""
    bounded = min(max(size, _SIZES[0]), _SIZES[1])
    return {
        "always": 1.0,
        "support": float(support),
        "coverage": float(coverage),
        "size": math.log(bounded / 100),
    }


def chance(support: Floats, clues: Mapping[str, float]) -> Floats:
    known = sum(KNOWN[name] * value for name, value in clues.items())
    on_subject = _STEEPNESS * (support - max(_EVEN, _SHARE_OF_BEST * clues["support"]))
    return np.asarray(1 / (1 + np.exp(-np.minimum(known, on_subject))))


def support_of(closeness: Floats, coverage: Floats) -> Floats:
    """Having every word makes up for any vector. With no vector, even some of them must do."""
    by_words = _FOR_EVERY_WORD * coverage ** np.where(np.isnan(closeness), 0.5, 2)
    return np.fmax(closeness, by_words)


def _coverage(e: Evidence) -> Floats:
    """The share of the topic that each has. A word that nobody has used weighs most."""
    rarities = np.array([word.rarity for word in e.plan.topic])
    having = np.array([e.pool.having(word) for word in e.plan.topic])
    return np.asarray((rarities[:, None] * having).sum(axis=0) / rarities.sum())


def _cued(e: Evidence) -> Floats:
    return np.maximum(e.by_named_speaker > 0, np.minimum(2 * e.in_period, 1))


def _closeness(e: Evidence) -> Floats:
    if e.plan.survey is None or e.plan.vector is None:
        return e.pool.cosine
    return np.asarray(e.plan.survey.closeness(e.plan.vector, e.pool.cosine))

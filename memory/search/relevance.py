"""How likely each candidate is to bear on the query at all.

A score compares the candidates of one search. Relevance compares across searches, tenants and
embedders, and no knob changes it. It is the lesser of two chances: that anything is known of the
query's subject, and that this candidate is on it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from memory.search.pool import REACH, Flags, Floats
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


@dataclass(frozen=True)
class Judgement:
    relevance: Floats
    mentions: Flags
    """Whether each candidate has each of the plan's names, or a turn beside it does."""
    clues: dict[str, float]


def judge(e: Evidence, *, aliased: Floats, raised: Floats) -> Judgement:
    """`raised` is what a step from another hit has added to the score, in units of support."""
    plan, pool = e.plan, e.pool
    has_name = np.array([pool.having(name.word) for name in plan.names], float)
    has_name = np.maximum(has_name.reshape(-1, pool.size).T, aliased[:, None])
    coverage = _coverage(e)
    support = np.maximum(_support(e, coverage), _FOR_EVERY_WORD * aliased)

    best = int(np.argmax(KNOWN["support"] * support + KNOWN["coverage"] * coverage))
    proper = [name.is_proper for name in plan.names]
    clues = clues_of(support[best], coverage[best], plan.words.readable) | {
        "named": float(any(proper)),
        "unknown_names": min(sum(n.is_proper and not n.word.columns for n in plan.names), 3),
    }
    beside = slice(REACH - 3, REACH + 4)
    in_context = np.maximum(support, _FROM_NEIGHBOUR * pool.around(support)[beside].max(axis=0))
    mentions = pool.around(has_name)[beside].max(axis=0) > 0
    return Judgement(chance(in_context + raised, clues), mentions, clues)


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
    if not e.plan.topic:
        # "What did Dana say yesterday?" is answered by whatever she said then.
        has_cue = bool(e.plan.speakers or e.plan.period)
        return np.maximum(_cued(e), not has_cue)
    rarities = np.array([word.rarity for word in e.plan.topic])
    having = np.array([e.pool.having(word) for word in e.plan.topic])
    return np.asarray(rarities @ having / rarities.sum())


def _cued(e: Evidence) -> Floats:
    return np.maximum(e.by_named_speaker > 0, np.minimum(2 * e.in_period, 1))


def _support(e: Evidence, coverage: Floats) -> Floats:
    plan, closeness = e.plan, e.pool.cosine
    if plan.survey is not None and plan.vector is not None:
        closeness = plan.survey.closeness(plan.vector, closeness)
    support = np.maximum(support_of(closeness, coverage), _FOR_IDENTIFIER * identifier(e))
    return support + _FOR_CUE * _cued(e)

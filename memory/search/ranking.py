"""From scored candidates to one page: the best, but not ten times the same one."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memory.indexing.traits import FINGERPRINT_BYTES
from memory.search import relevance
from memory.search.leads import Leads
from memory.search.plan import Plan
from memory.search.pool import Floats, Pool
from memory.search.profile import MIN_RELEVANCE
from memory.search.signals import Evidence, score_parts

# Lost for each better hit with the very same words, and at most. That is enough to let other
# good matches through, and too little to let poor ones: similar facts may all be wanted.
_REPEAT_PENALTY = 3.0
MOST_PENALTY = 4.5
# Distinct facts on one subject share many words, so a likeness or two is no crowd.
_FORGIVEN = 2.0
# Under a half, so that a hit which only a step has brought is weak.
_KEPT_BY_A_STEP = 0.45
_MOST_LACKS = 3


@dataclass(frozen=True, slots=True)
class Hit:
    id: UUID
    score: float
    cosine: float | None
    parts: dict[str, float]
    relevance: float
    lacks: tuple[str, ...] = ()
    copies: int = 1
    is_turn: bool = False
    injected: bool = False


@dataclass(frozen=True)
class Scores:
    """Of each candidate."""

    plan: Plan
    pool: Pool
    names: list[str]
    parts: Floats
    """A row for each of those names."""
    totals: Floats
    order: NDArray[np.intp]
    """The rows that have anything to do with the query, best first."""
    judged: relevance.Judgement
    yields: bool


@dataclass(frozen=True)
class Ranking:
    pool: Pool
    hits: list[Hit]
    replaced: list[Hit]
    """The outdated memories that would have made the page."""
    floor: float = -math.inf
    """The score that it takes to make the page."""
    scores: Scores | None = None

    def best(self, count: int) -> list[bytes]:
        """The ids of so many candidates, on the page or not."""
        if self.scores is None:
            return []
        return list(self.pool.columns["id"][self.scores.order[:count]].tolist())

    def above(self, least: float) -> "Ranking":
        """With the candidates whose relevance is lower left out."""
        return self if self.scores is None else _page(self.scores, least)


def rank(plan: Plan, pool: Pool, leads: Leads, *, yields: bool) -> Ranking:
    return _page(_score(plan, pool, leads, yields), 0) if pool.size else Ranking(pool, [], [])


def _score(plan: Plan, pool: Pool, leads: Leads, yields: bool) -> Scores:
    evidence = Evidence(plan, pool)
    names, values = score_parts(evidence)
    is_raised, sources = np.zeros(pool.size, np.bool_), dict[int, int]()
    if leads:
        # A memory that has faded is not made fresh by its neighbours.
        unfaded = values.sum(axis=0) - values[names.index("freshness")]
        gains, sources = leads.gains(evidence, unfaded)
        if (is_raised := np.sum(list(gains.values()), axis=0) > 0).any():
            names, values = [*names, *gains], np.vstack([values, *gains.values()])
    totals = values.sum(axis=0)

    aliased = np.zeros(pool.size)
    aliased[pool.rows_of(leads.aliased)] = 1
    judged = relevance.judge(evidence, aliased=aliased)
    # What a step has reached is there for the hit that led to it, and is no surer than that.
    for row, source in sources.items():
        judged.relevance[row] = max(
            judged.relevance[row], _KEPT_BY_A_STEP * judged.relevance[source]
        )
        for lacks in judged.lacking.values():
            lacks[row] &= lacks[source]

    eligible = pool.has_keyword | ~np.isnan(pool.cosine) | is_raised
    eligible |= judged.relevance >= MIN_RELEVANCE
    if plan.profile.min_similarity is not None:
        eligible &= ~(pool.cosine < plan.profile.min_similarity)
    order = (-totals).argsort(kind="stable")
    return Scores(plan, pool, names, values, totals, order[eligible[order]], judged, yields)


def _page(scores: Scores, least: float) -> Ranking:
    plan, pool = scores.plan, scores.pool
    order = scores.order[scores.judged.relevance[scores.order] >= least]
    is_outdated = pool.is_outdated[order] & scores.yields
    current, copies = order[~is_outdated], Counter[int]()
    if plan.folds_copies and len(pool.copies):
        first: dict[int, int] = {}
        sayings = pool.columns["saying"][current].tolist()
        copies.update(map(first.setdefault, sayings, current.tolist()))
        current = np.array(list(copies), int)

    top_k = plan.profile.top_k
    hits = [
        _hit(scores, row, penalty, copies[row] or 1)
        for row, penalty in _without_repeats(pool, scores.totals, current, top_k)
    ]
    floor = hits[-1].score if len(hits) == top_k else -math.inf
    replaced = order[is_outdated & (scores.totals[order] >= floor)].tolist()
    return Ranking(pool, hits, [_hit(scores, row) for row in replaced], floor, scores)


def _hit(scores: Scores, row: int, penalty: float = 0.0, copies: int = 1) -> Hit:
    lacking = scores.judged.lacking
    lacks = [name for name, rows in lacking.items() if rows[row]]
    # A pasted error has many names, and its remedy few of them.
    if len(lacking) > _MOST_LACKS and len(lacks) < len(lacking):
        lacks = []
    parts = zip(scores.names, scores.parts[:, row].tolist(), strict=True)
    return Hit(
        id=scores.pool.id_at(row),
        score=float(scores.totals[row]) - penalty,
        cosine=scores.pool.cosine_at(row),
        parts=dict(parts, repetition=-penalty),
        relevance=float(scores.judged.relevance[row]),
        lacks=tuple(lacks[:_MOST_LACKS]),
        copies=copies,
        is_turn=bool(scores.pool.is_turn[row]),
    )


def _without_repeats(pool: Pool, scores: Floats, order: Any, top_k: int) -> list[tuple[int, float]]:
    """Picks the best, lowers those that repeat it, and so on. Gives rows with their penalties."""
    best = order[:top_k]
    bits, places = pool.fingerprints[best], np.arange(len(best))
    among_best = _repeats(bits, bits) * (places[:, None] < places)
    if (among_best.sum(axis=0) <= _FORGIVEN).all():
        return [(row, 0.0) for row in best.tolist()]

    # Whatever lies further below the last place than the greatest penalty cannot reach the page.
    rows = order[scores[order] >= scores[best[-1]] - MOST_PENALTY]
    bits = pool.fingerprints[rows]
    remaining, likeness, chosen = scores[rows], np.zeros(len(rows)), []
    for _ in best:
        penalties = np.clip(likeness - _FORGIVEN, 0, MOST_PENALTY)
        pick = int(np.argmax(remaining - penalties))
        chosen.append((int(rows[pick]), float(penalties[pick])))
        remaining[pick] = -np.inf
        likeness += _repeats(bits[[pick]], bits)[0]
    return chosen


def _repeats(these: Any, those: Any) -> Floats:
    """The penalty for each pair. It starts where half of their words are shared."""
    union = _term_counts(these[:, None] | those)
    shared = _term_counts(these)[:, None] + _term_counts(those) - union
    return _REPEAT_PENALTY * np.maximum(2 * shared / np.maximum(union, 1) - 1, 0)


# How many terms it takes, on average, to set each number of bits.
_BITS = 8 * FINGERPRINT_BYTES
_TERMS_FOR_BITS = -_BITS * np.log1p(-np.arange(_BITS + 1) / (_BITS + 1))


def _term_counts(fingerprints: Any) -> Floats:
    counts: Floats = _TERMS_FOR_BITS[np.bitwise_count(fingerprints).sum(axis=-1)]
    return counts

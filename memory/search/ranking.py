"""From scored candidates to one page: the best, but not ten times the same one."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import numpy as np

from memory.indexing.traits import FINGERPRINT_BYTES
from memory.models import Status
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
class Ranking:
    rows: list[Any]
    hits: list[Hit]
    replaced: list[Hit]
    """The outdated memories that would have made the page."""
    floor: float = -math.inf
    """The score that it takes to make the page."""
    clues: dict[str, float] = field(default_factory=dict)
    """What the chance that anything is known was judged by."""


def rank(plan: Plan, rows: list[Any], leads: Leads, *, yields: bool, least: float = 0) -> Ranking:
    """Candidates whose relevance is below `least` are left out."""
    if not rows:
        return Ranking(rows, [], [])
    pool = Pool(plan, rows)
    evidence = Evidence(plan, pool)
    parts = score_parts(evidence)
    # A memory that has faded is not made fresh by its neighbours.
    gains, sources = leads.gains(
        evidence, np.sum(list(parts.values()), axis=0) - parts["freshness"]
    )
    raised = np.sum(list(gains.values()), axis=0)
    parts |= gains if raised.any() else {}
    values = np.array(list(parts.values()))
    scores = values.sum(axis=0)
    aliased = np.array([id in leads.aliased for id in pool.ids], float)
    judged = relevance.judge(evidence, aliased=aliased)
    # What a step has reached is there for the hit that led to it, and is no surer than that.
    for row, source in sources.items():
        judged.relevance[row] = max(
            judged.relevance[row], _KEPT_BY_A_STEP * judged.relevance[source]
        )
        for lacks in judged.lacking.values():
            lacks[row] &= lacks[source]

    eligible = pool.has_keyword | ~np.isnan(pool.cosine) | (raised > 0)
    eligible |= judged.relevance >= MIN_RELEVANCE
    eligible &= judged.relevance >= least
    if plan.profile.min_similarity is not None:
        eligible &= ~(pool.cosine < plan.profile.min_similarity)
    outdated = (np.array(pool.statuses) == Status.OUTDATED.value) & yields
    order = np.argsort(-scores, kind="stable")
    order = order[eligible[order]]
    current, copies = order[~outdated[order]], Counter[int]()
    if plan.folds_copies:
        first: dict[object, int] = {}
        copies.update(first.setdefault(pool.sayings[row], row) for row in current.tolist())
        current = np.array(list(copies), int)

    def hit(row: int, penalty: float = 0.0) -> Hit:
        cosine = float(pool.cosine[row])
        lacks = [name for name, lacking in judged.lacking.items() if lacking[row]]
        # A pasted error has many names, and its remedy few of them.
        if len(judged.lacking) > _MOST_LACKS and len(lacks) < len(judged.lacking):
            lacks = []
        return Hit(
            id=UUID(pool.ids[row]),
            score=float(scores[row]) - penalty,
            cosine=None if math.isnan(cosine) else min(cosine, 1.0),
            parts=dict(zip(parts, values[:, row].tolist(), strict=True), repetition=-penalty),
            relevance=float(judged.relevance[row]),
            lacks=tuple(lacks[:_MOST_LACKS]),
            copies=copies[row] or 1,
            is_turn=bool(pool.is_turn[row]),
        )

    top_k = plan.profile.top_k
    hits = [hit(*chosen) for chosen in _without_repeats(pool, scores, current, top_k)]
    floor = hits[-1].score if len(hits) == top_k else -np.inf
    replaced = outdated & (scores >= floor)
    return Ranking(rows, hits, [hit(row) for row in order[replaced[order]]], floor, judged.clues)


def _without_repeats(pool: Pool, scores: Floats, order: Any, top_k: int) -> list[tuple[int, float]]:
    """Picks the best, lowers those that repeat it, and so on. Gives rows with their penalties."""
    best = order[:top_k]
    among_best = np.triu(_repeats(pool.fingerprints[best], pool.fingerprints[best]), 1)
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

"""From scored candidates to one page: the best, but not ten times the same one."""

import math
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np

from memory.indexing.traits import FINGERPRINT_BYTES
from memory.models import Status
from memory.search.plan import Plan
from memory.search.pool import Floats, Pool
from memory.search.signals import score_parts

# Lost for each better hit with the very same words, and at most. That is enough to let other
# good matches through, and too little to let poor ones: similar facts may all be wanted.
_REPEAT_PENALTY = 3.0
MOST_PENALTY = 4.5


@dataclass(frozen=True, slots=True)
class Hit:
    id: UUID
    score: float
    cosine: float | None
    parts: dict[str, float]
    injected: bool = False


def rank(plan: Plan, rows: list[Any], *, yields: bool) -> tuple[list[Hit], list[Hit]]:
    """The page, and the replaced memories that would have made it."""
    if not rows:
        return [], []
    pool = Pool(rows)
    parts = score_parts(plan, pool)
    values = np.array(list(parts.values()))
    scores = values.sum(axis=0)

    statuses = np.array(pool.statuses)
    eligible = pool.has_keyword | ~np.isnan(pool.cosine)
    if plan.profile.min_similarity is not None:
        eligible &= ~(pool.cosine < plan.profile.min_similarity)
    if yields:
        eligible &= pool.has_keyword | (statuses != Status.CONFLICTED.value)
    outdated = (statuses == Status.OUTDATED.value) & yields
    order = np.argsort(-scores, kind="stable")
    order = order[eligible[order]]

    def hit(row: int, penalty: float = 0.0) -> Hit:
        cosine = float(pool.cosine[row])
        return Hit(
            id=UUID(pool.ids[row]),
            score=float(scores[row]) - penalty,
            cosine=None if math.isnan(cosine) else min(cosine, 1.0),
            parts=dict(zip(parts, values[:, row].tolist(), strict=True), repetition=-penalty),
        )

    top_k = plan.profile.top_k
    current = order[~outdated[order]]
    hits = [hit(*chosen) for chosen in _without_repeats(pool, scores, current, top_k)]
    floor = hits[-1].score if len(hits) == top_k else -np.inf
    replaced = outdated & (scores >= floor)
    return hits, [hit(row) for row in order[replaced[order]]]


def _without_repeats(pool: Pool, scores: Floats, order: Any, top_k: int) -> list[tuple[int, float]]:
    """Picks the best, lowers those that repeat it, and so on. Gives rows with their penalties."""
    if not len(order):
        return []
    # Whatever lies further below the last place than the greatest penalty cannot reach the page.
    rows = order[scores[order] >= scores[order[:top_k][-1]] - MOST_PENALTY]
    bits = pool.fingerprints[rows]
    sizes = _term_counts(bits)
    remaining, penalties, chosen = scores[rows].copy(), np.zeros(len(rows)), []
    for _ in range(min(top_k, len(rows))):
        best = int(np.argmax(remaining - penalties))
        chosen.append((int(rows[best]), float(penalties[best])))
        remaining[best] = -np.inf
        union = _term_counts(bits | bits[best])
        overlap = (sizes + sizes[best] - union) / np.maximum(union, 1)
        repeats = _REPEAT_PENALTY * np.maximum(2 * overlap - 1, 0)
        penalties = np.minimum(penalties + repeats, MOST_PENALTY)
    return chosen


# How many terms it takes, on average, to set each number of bits.
_BITS = 8 * FINGERPRINT_BYTES
_TERMS_FOR_BITS = -_BITS * np.log1p(-np.arange(_BITS + 1) / (_BITS + 1))


def _term_counts(fingerprints: Any) -> Floats:
    counts: Floats = _TERMS_FOR_BITS[np.bitwise_count(fingerprints).sum(axis=1)]
    return counts

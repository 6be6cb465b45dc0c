"""Which of a resident tenant's passages can make the page, by an estimate of every one's score."""

import numpy as np
from numpy.typing import NDArray

from memory.indexing.columns import key, places
from memory.models import TermCount
from memory.resident.postings import Entries, Slots, slots_of
from memory.resident.table import Table
from memory.search import periods, signals
from memory.search.plan import Plan
from memory.search.pool import NEAR, REACH, Flags

Estimates = NDArray[np.float32]

# With these, the page has over 99% of what scoring every passage gives: see `./run bench speed`.
BEST = 100
LEADERS = 20
_AFTER_A_CROWD = 20
_USUAL_MATCH = 0.45
"""BM25's share for a word that a passage of usual length has once."""


def contenders(
    plan: Plan, table: Table, in_scope: Flags, postings: list[Entries], *, is_crowded: bool
) -> Slots:
    """In order. With them come the turns that the signals look at beside them."""
    slots = np.flatnonzero(in_scope)
    wanted = (BEST + 2 * plan.profile.top_k) * (_AFTER_A_CROWD if is_crowded else 1)
    if len(slots) <= 2 * wanted:
        return slots
    estimates, cosines = _estimates(plan, table, slots, list(map(slots_of, postings)))
    best = _highest(estimates, wanted)
    leaders = slots[best[_highest(estimates[best], LEADERS + plan.profile.top_k)]]
    closest = slots[_highest(cosines, signals.NOTABLE_RANK)]
    near = np.concatenate(
        [_turns_around(table, leaders, REACH, NEAR), _turns_around(table, closest, 1, 2)]
    )
    return np.unique(np.concatenate([slots[best], closest, near[in_scope[near]]]))


def _estimates(
    plan: Plan, table: Table, slots: Slots, having: list[Slots]
) -> tuple[Estimates, Estimates]:
    """By the signals that weigh most. Also the cosines."""
    weights = signals.weights(plan.profile)
    rarities = np.array([term.rarity for term in plan.terms])
    rarities /= np.linalg.norm(rarities) or 1
    for_words = weights[signals.coverage] + _USUAL_MATCH * weights[signals.keywords]
    identifiers = sum(term.is_identifier for term in plan.terms)

    gains = np.zeros(table.size, np.float32)
    for term, rarity, holders in zip(plan.terms, rarities.tolist(), having, strict=True):
        gain = for_words * rarity
        gains[holders] += gain + term.is_identifier * weights[signals.identifier] / (
            identifiers or 1
        )
    by_words = gains[slots] / (for_words or 1)
    cues = {subject: weights[signals.subject] * share for subject, share in plan.subjects.items()}
    for order, name in enumerate(plan.speakers):
        gain = weights[signals.speaker] * (signals.LATER_SPEAKER if order else 1)
        cues[key(TermCount.SPEAKER + name)] = gain
    for gain, entries in zip(cues.values(), table.postings.each(list(cues)), strict=True):
        gains[slots_of(entries)] += gain

    estimates = gains[slots]
    if plan.period is not None:
        nearness = periods.nearness(plan, table.at(slots, periods.COLUMNS))
        estimates += weights[signals.named_date] * nearness
    if plan.vector is None or plan.survey is None:
        return estimates, by_words
    cosines = plan.survey.on_usual_scale(table.rough_cosines(plan.vector, slots))
    waiting = np.flatnonzero(np.isnan(cosines))
    cosines[waiting] = np.minimum(_USUAL_MATCH * by_words[waiting], signals.CLOSEST_GUESS)
    estimates += weights[signals.meaning] * cosines
    return estimates, cosines


def _highest(values: Estimates, count: int) -> Slots:
    return np.argpartition(values, -count)[-count:]


def _turns_around(table: Table, slots: Slots, before: int, after: int) -> Slots:
    turns = slots[~np.isnan(table["position"][slots])]
    own = places(table["run_id"][turns], table["position"][turns])
    return table.postings.having_any(np.unique(own[:, None] + np.arange(-before, after + 1)))

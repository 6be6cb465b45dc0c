"""Which of a resident tenant's passages can make the page, by an estimate of every one's score."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from memory.indexing.columns import key, places
from memory.indexing.terms import query_terms
from memory.models import TermCount
from memory.resident.conditions import Flags
from memory.resident.postings import Holders, Slots
from memory.resident.table import Table
from memory.search import periods, signals
from memory.search.plan import Plan
from memory.search.pool import NEAR, REACH

Estimates = NDArray[np.float32]
LookUp = Callable[[Sequence[int]], list[Holders]]

# With these, the page has 99% of what scoring every passage gives: see `./run bench speed`.
BEST = 80
LEADERS = 20
_AFTER_A_CROWD = 30
_USUAL_MATCH = 0.45
"""BM25's share for a word that a passage of usual length has once."""
_CONTEXT, _ANSWERS = np.arange(-REACH, NEAR + 1), np.arange(-1, NEAR)


def contenders(plan: Plan, table: Table, in_scope: Flags, look_up: LookUp, *, wide: bool) -> Slots:
    """With them come the turns that the signals look at beside them."""
    (slots,) = in_scope.nonzero()
    # The larger the tenant, the more passages are about as good as the best.
    growth = max(len(slots) / 6000, 1) ** 0.25
    wanted = round(growth * BEST + 2 * plan.profile.top_k) * (_AFTER_A_CROWD if wide else 1)
    if len(slots) <= 2 * wanted:
        return slots
    estimates, cosines = _estimates(plan, table, slots, look_up)
    best = _highest(estimates, wanted)
    leaders = best[_highest(estimates[best], round(growth * LEADERS) + plan.profile.top_k)]
    closest = slots[_highest(cosines, signals.NOTABLE_RANK)]
    beside = [_places(table, slots[leaders], _CONTEXT), _places(table, closest, _ANSWERS)]

    is_chosen = np.zeros(table.size, np.bool_)
    is_chosen[slots[best]] = is_chosen[closest] = True
    is_chosen[table.postings.having_any(np.concatenate(beside))] = True
    return (is_chosen & in_scope).nonzero()[0]


def _estimates(plan: Plan, table: Table, slots: Slots, look_up: LookUp) -> tuple[Estimates, ...]:
    """By the signals that can weigh most. Also the cosines."""
    weights = signals.weights(plan.profile)
    shares, gains = _by_words(plan, table, look_up)
    if plan.workspace is not None:
        gains += weights[signals.workspace] * (table["workspace"] == key(plan.workspace))
    if weights[signals.importance]:
        gains += weights[signals.importance] * table["weight"]
    gains += shares * (weights[signals.coverage] + _USUAL_MATCH * weights[signals.keywords])

    estimates = gains if len(slots) == table.size else gains[slots]
    if plan.period is not None:
        nearness = periods.nearness(plan, table.at(slots, periods.COLUMNS))
        estimates += weights[signals.named_date] * nearness
    if plan.vector is None or plan.survey is None:
        return estimates, shares[slots]
    cosines = plan.survey.on_usual_scale(table.rough_cosines(plan.vector, slots))
    if len(waiting := np.isnan(cosines).nonzero()[0]):
        guessed = _USUAL_MATCH * shares[slots[waiting]]
        cosines[waiting] = np.minimum(guessed, signals.CLOSEST_GUESS)
    estimates += weights[signals.meaning] * cosines
    return estimates, cosines


def _by_words(plan: Plan, table: Table, look_up: LookUp) -> Estimates:
    """For every slot: its share of the query's words, and what its names and speaker gain it."""
    weights = signals.weights(plan.profile)
    shares, gains = both = np.zeros((2, table.size), np.float32)
    found = look_up([key(term.text) for term in plan.terms])
    having = {term.text: each.slots for term, each in zip(plan.terms, found, strict=True)}
    length = math.hypot(*(term.rarity for term in plan.terms))
    for term in plan.terms:
        shares[having[term.text]] += term.rarity / length
    for text in (whole := [term.text for term in plan.terms if term.is_identifier]):
        gains[having[text]] += weights[signals.identifier] / len(whole)

    cues = {subject: weights[signals.subject] * share for subject, share in plan.subjects.items()}
    for order, name in enumerate(plan.speakers):
        gain = weights[signals.speaker] * (signals.LATER_SPEAKER if order else 1)
        cues[key(TermCount.SPEAKER + name)] = gain
        for naming in (having[text] for text in query_terms(name)[:1] if text in having):
            gains[naming[~table["is_said"][naming]]] += gain
    for gain, holders in zip(cues.values(), look_up(list(cues)), strict=True):
        if len(holders.slots):
            gains[holders.slots] += gain
    return both


def _highest(values: Estimates, count: int) -> Slots:
    return values.argpartition(-count)[-count:]


def _places(table: Table, slots: Slots, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    positions = table["position"][slots]
    is_turn = positions >= 0
    own = places(table["run_id"][slots[is_turn]], positions[is_turn])
    return (own[:, None] + offsets).ravel()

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

# With these, the page has about 99% of what scoring every passage gives: see `./run bench speed`.
BEST = 100
LEADERS = 20
_AFTER_A_CROWD = 25
_SAMPLED = 32
_USUAL_MATCH = 0.45
"""BM25's share for a word that a passage of usual length has once."""
_CONTEXT, _ANSWERS = np.arange(-REACH, NEAR + 1), np.arange(-1, NEAR)


def contenders(plan: Plan, table: Table, in_scope: Flags, look_up: LookUp, *, wide: bool) -> Slots:
    """With them come the turns that the signals look at beside them."""
    count = np.count_nonzero(in_scope)
    # The larger the tenant, the more passages are about as good as the best. Most that the
    # estimate misses owe their score to a nearby turn, so the leaders grow faster.
    growth, top_k = max(count / 6000, 1), plan.profile.top_k
    wanted = round(growth**0.4 * BEST + 2 * top_k) * (_AFTER_A_CROWD if wide else 1)
    if count <= 2 * wanted:
        return in_scope.nonzero()[0]
    # To pick most of the rows out would cost more than to weigh them all.
    among = slice(None) if 3 * count > table.size else in_scope.nonzero()[0]
    estimates, cosines = _estimates(plan, table, among, look_up)
    if isinstance(among, slice) and count < table.size:
        estimates[~in_scope] = cosines[~in_scope] = -np.inf
    best = _highest(estimates, wanted)
    leading = min(round(growth**0.6 * LEADERS) + top_k, wanted)
    leaders = best[_highest(estimates[best], leading)]
    closest = _highest(cosines, signals.NOTABLE_RANK)
    if not isinstance(among, slice):
        best, leaders, closest = among[best], among[leaders], among[closest]

    beside = np.concatenate([_places(table, leaders, _CONTEXT), _places(table, closest, _ANSWERS)])
    is_chosen = np.zeros(table.size, np.bool_)
    is_chosen[best] = is_chosen[closest] = is_chosen[table.directory.having_any(beside)] = True
    is_chosen &= in_scope
    return is_chosen.nonzero()[0]


def _estimates(
    plan: Plan, table: Table, among: Slots | slice, look_up: LookUp
) -> tuple[Estimates, Estimates]:
    """By the signals that can weigh most. Also what `meaning` alone gives.

    In place where it can be: among a million, a new array costs more than a pass over one.
    """
    weights = signals.weights(plan.profile)
    estimates = _by_words(plan, table, look_up, weights)[among]
    if plan.vector is None or plan.survey is None:
        cosines = estimates.copy()
    else:
        zero, one = map(plan.survey.on_usual_scale, (0, 1))
        weight = weights[signals.meaning]
        cosines = table.rough_cosines(plan.vector, among)
        cosines *= weight * (one - zero)
        cosines += weight * zero
        if len(waiting := np.isnan(cosines).nonzero()[0]):
            # As close as its words suggest.
            guessed = _USUAL_MATCH * estimates[waiting] / (_for_words(weights) or 1)
            cosines[waiting] = weight * np.minimum(guessed, signals.CLOSEST_GUESS)
        estimates += cosines
    if plan.workspace is not None:
        estimates[table["workspace"][among] == key(plan.workspace)] += weights[signals.workspace]
    if weights[signals.importance]:
        estimates += weights[signals.importance] * table["weight"][among]
    if plan.period is not None:
        nearness = periods.nearness(plan, {name: table[name][among] for name in periods.COLUMNS})
        estimates += weights[signals.named_date] * nearness
    return estimates, cosines


def _for_words(weights: dict[signals.Signal, float]) -> float:
    return weights[signals.coverage] + _USUAL_MATCH * weights[signals.keywords]


def _by_words(
    plan: Plan, table: Table, look_up: LookUp, weights: dict[signals.Signal, float]
) -> Estimates:
    """What every slot gains by its words, its subject and its speaker."""
    gains = np.zeros(table.size, np.float32)
    length = math.hypot(*(term.rarity for term in plan.terms))
    worth = {key(term.text): _for_words(weights) * term.rarity / length for term in plan.terms}
    for text in (whole := [term.text for term in plan.terms if term.is_identifier]):
        worth[key(text)] += weights[signals.identifier] / len(whole)
    worth |= {each: weights[signals.subject] * share for each, share in plan.subjects.items()}
    for order, name in enumerate(plan.speakers):
        gain = weights[signals.speaker] * (signals.LATER_SPEAKER if order else 1)
        worth[key(TermCount.SPEAKER + name)] = gain
        for naming, _ in look_up(list(map(key, query_terms(name)[:1]))):
            gains[naming[~table["is_said"][naming]]] += gain
    for gain, (slots, _) in zip(worth.values(), look_up(list(worth)), strict=True):
        if len(slots):
            gains[slots] += gain
    return gains


def _highest(values: Estimates, count: int) -> Slots:
    if len(values) > 4 * _SAMPLED * count:
        # At least so many reach what the best of a sample do, and few others.
        (rows,) = (values >= np.partition(values[::_SAMPLED], -count)[-count]).nonzero()
        return np.asarray(rows[values[rows].argpartition(-count)[-count:]])
    return values.argpartition(-count)[-count:]


def _places(table: Table, slots: Slots, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    positions = table["position"][slots]
    is_turn = positions >= 0
    own = places(table["run_id"][slots[is_turn]], positions[is_turn])
    return (own[:, None] + offsets).ravel()

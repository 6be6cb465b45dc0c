"""Finds the steps that runs share, and the order in which most of them took those."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from math import sqrt
from statistics import fmean

import numpy as np

from memory.indexing import spaces, vectors
from memory.indexing.likeness import Matrix
from memory.indexing.terms import text_terms
from skills.forge.reading import commands, phrases
from skills.forge.reading.statements import Role, Statement
from skills.forge.reading.verbs import senses_of

_SAME_STEP = 0.42
# Enough to pair the right ones where a run did a thing twice, and no more.
_FOR_PLACE = 0.1

Told = list[Statement]
"""One thing, as each of several runs tells it."""


def shared_steps(runs: Sequence[Sequence[Statement]]) -> list[Told]:
    """What at least half of the runs did, and never one alone of several."""
    acts = [[s for s in run if s.role in (Role.ACT, Role.LOOK)] for run in runs]
    fewest = max(min(len(runs), 2), sum(map(bool, acts)) / 2)
    shared = [told for told in _matched(acts) if len(told) >= fewest]
    return _in_order([told for told in shared if not all(s.is_aside for s in told)])


def _matched(acts: Sequence[Sequence[Statement]]) -> list[Told]:
    """The likest are joined first, and a run gives a step only one statement."""
    every = [statement for run in acts for statement in run]
    places = [(at + 0.5) / len(run) for run in acts for at in range(len(run))]
    in_runs = Counter(term for run in acts for term in {t for s in run for t in s.terms})
    common = {term for term, count in in_runs.items() if count > 1}
    meanings, scores = _meanings(every), np.zeros((len(every), len(every)))
    for a, b in combinations(range(len(every)), 2):
        if every[a].run != every[b].run:
            meaning = None if np.isnan(meanings[a, b]) else meanings[a, b]
            score = _likeness(every[a], every[b], common, meaning)
            scores[a, b] = scores[b, a] = score - _FOR_PLACE * abs(places[a] - places[b])

    group_of = {at: [at] for at in range(len(every))}
    for a, b in sorted(np.argwhere(np.triu(scores) >= _SAME_STEP), key=lambda p: -scores[*p]):
        ours, theirs = group_of[a], group_of[b]
        is_apart = {every[at].run for at in ours}.isdisjoint(every[at].run for at in theirs)
        if is_apart and scores[np.ix_(ours, theirs)].mean() >= 0.7 * _SAME_STEP:
            group_of |= dict.fromkeys(ours + theirs, sorted(ours + theirs))
    return [[every[at] for at in group] for first, group in group_of.items() if first == group[0]]


def _meanings(statements: Sequence[Statement]) -> Matrix:
    """NaN where either has no vector."""
    meanings = np.full((len(statements), len(statements)), np.nan)
    made = vectors.try_embed([s.text for s in statements], "background") if statements else None
    if known := {at: vector for at, vector in enumerate(made or []) if vector is not None}:
        survey = spaces.load(spaces.current_id(), "background").survey
        stacked, places = np.array(list(known.values())), list(known)
        meanings[np.ix_(places, places)] = np.clip(survey.on_usual_scale(stacked @ stacked.T), 0, 1)
    return meanings


def _likeness(one: Statement, other: Statement, common: set[str], meaning: float | None) -> float:
    pairs = [(ours, theirs) for ours in one.commands for theirs in other.commands]
    if same_command := max((commands.likeness(*pair) for pair in pairs), default=0):
        return same_command + 0.2
    if (one.verb == "avoid") != (other.verb == "avoid"):
        return 0
    # "Confirmed that it is refunded" is no way to refund it.
    if one.role is not other.role and not {"find", "run"} & (_senses(one) | _senses(other)):
        return 0
    ours, theirs = ((s.terms - text_terms(s.verb).keys()) & common for s in (one, other))
    by_terms = len(ours & theirs) / (sqrt(len(ours) * len(theirs)) or 1)
    by_meaning = by_terms if meaning is None else meaning
    if pairs:
        # Other commands are other steps, unless the words around them say the same.
        is_said = one.verb != "run" and _do_the_same(one, other) and by_terms > 0.5
        return by_meaning * is_said * 0.7
    if not (one.verb or other.verb):
        return (by_terms + by_meaning) / 2
    is_unnamed = any(phrases.POINTS_BACK.match(each.text) for each in (one, other))
    if is_unnamed and _senses(one) & _senses(other):
        # "Removed it" has only its verb to go by.
        by_terms, by_meaning = max(by_terms, 0.4), max(by_meaning, 0.4)
    return 0.25 * _do_the_same(one, other) + 0.3 * by_terms + 0.3 * by_meaning


def _do_the_same(one: Statement, other: Statement) -> bool:
    """Also if one has the other's verb in any place, as "do a restart" has."""
    return bool(_senses(one) & _senses(other)) or any(
        a.verb != "run" and text_terms(a.verb).keys() & b.terms
        for a, b in [(one, other), (other, one)]
    )


def _senses(statement: Statement) -> set[str]:
    if statement.verb in ("run", "") and statement.commands:
        words = commands.words_of(statement.commands[0])[:3]
        return {sense for word in words for sense in senses_of(word.lower())}
    return senses_of(statement.verb)


def _in_order(steps: list[Told]) -> list[Told]:
    def comes_after(one: Told, other: Told) -> bool:
        votes = (np.sign(a.place - b.place) for a in one for b in other if a.run == b.run)
        return bool(sum(votes) > 0)

    ordered, left = [], sorted(steps, key=lambda told: fmean(s.place for s in told))
    while left:
        ordered.append(min(left, key=lambda told: sum(comes_after(told, o) for o in left)))
        left.remove(ordered[-1])
    return ordered

"""What expansion has found out about candidates, and what that adds to their scores."""

from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

import numpy as np

from memory.search.neighbours import Way
from memory.search.pool import Floats
from memory.search.signals import Evidence
from memory.search.ties import Tie

# About what a rare name is worth to a memory that has it in the query's own spelling.
_ALIAS_WEIGHT = 4.0
# For a tie: sharing the name, beginning with it, having words of the query that the hit lacks, and
# having those that the hit has too, which makes it a rival answer and no next step.
_SHARES, _BEGINS, _ADDS, _REPEATS = 6.0, 4.0, 1.5, -8.0
_JUST_BELOW = 0.01
_A_REAL_STEP = 1.0


class Offer(NamedTuple):
    score: float
    way: Way
    hit: UUID
    """The one that it comes from."""


@dataclass
class Leads:
    """By the candidates' ids."""

    aliased: set[UUID] = field(default_factory=set)
    passed_on: dict[UUID, Offer] = field(default_factory=dict)
    ties: list[tuple[Tie, float, float]] = field(default_factory=list)
    """Each with its hit's score, and with how sure a first step that hit is, up to 1."""

    def __bool__(self) -> bool:
        return bool(self.aliased or self.passed_on or self.ties)

    def note_alias(self, id: UUID) -> bool:
        """Says whether that is news."""
        is_news = id not in self.aliased
        self.aliased.add(id)
        return is_news

    def offer(self, id: UUID, offer: Offer) -> bool:
        """Keeps the best score that a hit passes on to it, and says whether this is that."""
        if is_best := id not in self.passed_on or offer.score > self.passed_on[id].score:
            self.passed_on[id] = offer
        return is_best

    def gains(self, e: Evidence, own: Floats) -> tuple[dict[str, Floats], dict[int, int]]:
        """By way. Also the row of the hit that has raised each row, if it is by a real step."""
        offered = (each for id, offer in self.passed_on.items() for each in (id, offer.hit))
        tied = (each for tie, *_ in self.ties for each in (tie.id, tie.hit))
        rows = {id: row for id in {*offered, *tied} if (row := e.pool.row_of(id)) is not None}
        gains = {way.value: np.zeros(e.pool.size) for way in Way}
        gains[Way.ALIAS][e.pool.rows_of(self.aliased)] = _ALIAS_WEIGHT
        own = own + gains[Way.ALIAS]
        offers = {rows[id]: offer for id, offer in self.passed_on.items() if id in rows}
        for tie, ceiling, sureness in self.ties:
            if (row := rows.get(tie.id)) is not None and tie.id not in self.aliased:
                worth = sureness * _worth(e, tie, row, rows[tie.hit])
                score = min(own[row] + worth, ceiling - _JUST_BELOW)
                if row not in offers or score > offers[row].score:
                    offers[row] = Offer(score, Way.SHARED_ENTITY, tie.hit)
        sources: dict[int, int] = {}
        # The best first, since it may be the source of another.
        for row, (score, way, hit) in sorted(offers.items(), key=lambda pair: -pair[1].score):
            gains[way][row] = max(score - own[row], 0)
            sources |= {row: rows[hit]} if gains[way][row] >= _A_REAL_STEP else {}
        blend = e.plan.profile.similarity_blend
        return {way: blend * gain for way, gain in gains.items()}, sources


def _worth(e: Evidence, tie: Tie, row: int, hit: int) -> float:
    by_term = np.where(e.pool.has_term[hit], _REPEATS, _ADDS) * e.rarities
    return float(tie.shares * (_SHARES + e.matches[row] @ by_term) + _BEGINS * tie.begins)

"""Follows causal links, and no others. It applies the access rule at every hop, before any cut.

A memory's age does not count, since root causes are old.
"""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID

from django.db.models import Q

from core.actor import Actor
from core.prepared import run_prepared
from core.sql import Columns, Sql, condition, joined, sql
from governance import access
from memory import relations
from memory.models import Link, Memory, Origin, Status
from memory.selectors import visible

Direction = Literal["causes", "effects"]

MAX_DEPTH = 6
FAN_OUT = 8
_BEAM = 40
_OUTDATED = 0.6

_LINK = Columns(Link)
_HOP = "SELECT step.* FROM unnest({ids}::uuid[]) near (id), LATERAL ({sides}) step"
_SIDE = """(
    SELECT {columns}, near.id, far.id, far.status FROM memory_link, LATERAL (
        SELECT id, status FROM memory_memory
        WHERE id = memory_link.{far_end} AND ({readable}) IS TRUE OFFSET 0
    ) far
    WHERE memory_link.{near_end} = near.id AND retracted_at IS NULL
      AND relation = ANY({causal}::text[]) AND confidence >= {least_guess}
      AND (origin = 'heuristic' OR confidence >= {least})
    ORDER BY confidence DESC, memory_link.id DESC LIMIT {fan_out}
)"""


class Step(NamedTuple):
    link: Link
    to: UUID
    strength: float

    @property
    def promise(self) -> float:
        """Doubt in a link costs far more than its kind does, or no long chain could compete."""
        return float(min(self.link.confidence / 0.9, 1) ** 0.5 * self.strength**0.1)


@dataclass(frozen=True)
class Path:
    direction: Direction
    start: UUID
    likelihood: float
    """That its start is what was asked about."""
    steps: tuple[Step, ...] = ()

    @property
    def ids(self) -> tuple[UUID, ...]:
        return (self.start, *(step.to for step in self.steps))

    @property
    def guesses(self) -> int:
        """How many of its links nobody stated."""
        return sum(step.link.origin != Origin.AGENT for step in self.steps)

    @property
    def is_credible(self) -> bool:
        weakest = min(step.link.confidence for step in self.steps)
        return self.likelihood * weakest >= relations.LEAST_GUESS

    @property
    def is_grounded(self) -> bool:
        """Whether it starts at the best match, and is stated throughout."""
        return self.likelihood == 1 and not self.guesses

    @property
    def promise(self) -> float:
        """Of its last memory. It falls with each step, so a path's earlier memories rank above."""
        return self.likelihood * math.prod(step.promise for step in self.steps)

    @property
    def score(self) -> float:
        """Of the whole path. Length counts for it, since a root cause lies far back."""
        mean: float = math.prod(step.strength for step in self.steps) ** (1 / len(self.steps))
        return self.likelihood * mean * (1 - 0.5 ** (len(self.steps) + 1))

    def then(self, step: Step) -> "Path":
        return Path(self.direction, self.start, self.likelihood, (*self.steps, step))


def reachable(actor: Actor, as_of: datetime | None) -> Q:
    q = visible(actor, access.Action.BROWSE) & ~Q(status__in=[Status.ARCHIVED, Status.CANCELLED])
    if as_of is None:
        return q
    return q & (Q(ts_valid_start__lte=as_of) | Q(ts_valid_start=None, created_at__lte=as_of))


def walk(
    starts: dict[Memory, float],
    direction: Direction,
    *,
    within: Q,
    depth: int = MAX_DEPTH,
    with_leads: bool = False,
) -> list[Path]:
    """Every path that was followed, those that lead on included. None visits a memory twice."""
    least_guess = relations.LEAST_LEAD if with_leads else relations.LEAST_GUESS
    sides = _sides(direction, condition(Memory, within), least_guess)
    steps: dict[UUID, list[Step]] = {}
    frontier = [Path(direction, memory.id, likelihood) for memory, likelihood in starts.items()]
    followed: list[Path] = []
    for _ in range(depth):
        new = list({path.ids[-1] for path in frontier} - steps.keys())
        steps |= {id: [] for id in new}
        hop = sql(_HOP, ids=new, sides=sides)
        for row in run_prepared(hop) if new else ():
            link, (near, far, status) = _LINK.instance(row), row[_LINK.count :]
            strength = relations.strength(link) * (_OUTDATED if status == Status.OUTDATED else 1)
            steps[near].append(Step(link, far, strength))
        longer = [p.then(s) for p in frontier for s in steps[p.ids[-1]] if s.to not in p.ids]
        frontier = sorted(longer, key=lambda path: (-path.promise, path.ids))[:_BEAM]
        followed += frontier
    return followed


def _sides(direction: Direction, readable: Sql, least_guess: float) -> Sql:
    tables = [relations.TARGET_EXPLAINS, relations.SOURCE_EXPLAINS]
    outward, inward = tables if direction == "causes" else tables[::-1]
    each = [("source_id", "target_id", outward), ("target_id", "source_id", inward)]
    sides = (
        sql(
            _SIDE,
            columns=_LINK.sql,
            near_end=Sql(near_end),
            far_end=Sql(far_end),
            readable=readable,
            least=relations.LEAST_CONFIDENCE,
            least_guess=least_guess,
            causal=list(map(str, causal)),
            fan_out=Sql(str(FAN_OUT)),
        )
        for near_end, far_end, causal in each
    )
    return joined(" UNION ALL ", sides)


def most_promising(paths: list[Path], most: int) -> list[UUID]:
    ranked = sorted(paths, key=lambda path: (-path.promise, path.ids))
    return list(dict.fromkeys(id for path in ranked for id in path.ids))[:most]


def chains_among(paths: list[Path]) -> list[Path]:
    """Best first, less those that only repeat a stretch of a longer one.

    What is stated throughout stays a chain of its own where a guess goes on from it.
    """
    credible = [path for path in paths if path.is_credible]
    continued = {(path.steps[:-1], bool(path.guesses)) for path in credible}
    ended = [path for path in credible if (path.steps, bool(path.guesses)) not in continued]
    chains: list[Path] = []
    for path in sorted(ended, key=lambda path: (not path.is_grounded, -path.score, path.ids)):
        rivals = (chain for chain in chains if chain.direction == path.direction)
        if not any(set(path.ids) <= set(rival.ids) for rival in rivals):
            chains.append(path)
    return chains

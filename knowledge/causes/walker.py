"""The link walker. It applies the access rule at every hop, before any cut."""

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
from memory.models import Link, Memory, Status
from memory.selectors import visible

Direction = Literal["causes", "effects"]

MAX_DEPTH = 6
FAN_OUT = 8
_BEAM = 40
_OUTDATED = 0.6

_LINK = Columns(Link)
_HOP = """
    SELECT step.* FROM unnest({ids}::uuid[], {times}::timestamptz[]) near (id, at),
    LATERAL ({sides}) step
"""
_SIDE = """(
    SELECT {columns}, near.id, far.id, far.at, far.status FROM memory_link, LATERAL (
        SELECT id, status, coalesce(ts_valid_start, created_at) AS at FROM memory_memory
        WHERE id = memory_link.{far_end} AND ({readable}) IS TRUE OFFSET 0
    ) far
    WHERE memory_link.{near_end} = near.id AND retracted_at IS NULL AND confidence >= {least}
      AND (relation = ANY({directed}::text[])
           OR relation = ANY({undirected}::text[]) AND far.at {order} near.at)
    ORDER BY confidence DESC, memory_link.id DESC LIMIT {fan_out}
)"""


class Step(NamedTuple):
    link: Link
    to: UUID
    strength: float

    @property
    def promise(self) -> float:
        """Doubt in a link costs far more than its kind does, or no long chain could compete."""
        above_chance = min((self.link.confidence - 0.4) / 0.5, 1)
        return float(above_chance**0.6 * self.strength**0.1)

    @property
    def is_causal(self) -> bool:
        return self.link.relation not in relations.NOT_CAUSAL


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
    def is_causal(self) -> bool:
        return any(step.is_causal for step in self.steps)

    @property
    def ends_surely(self) -> bool:
        return self.steps[-1].is_causal or self.steps[-1].link.confidence >= 0.75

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
    starts: dict[Memory, float], direction: Direction, *, within: Q, depth: int = MAX_DEPTH
) -> list[Path]:
    """Every path that was followed, those that lead on included. None visits a memory twice."""
    sides = _sides(direction, condition(Memory, within))
    times = {memory.id: memory.ts_valid_start or memory.created_at for memory in starts}
    steps: dict[UUID, list[Step]] = {}
    frontier = [Path(direction, memory.id, likelihood) for memory, likelihood in starts.items()]
    followed: list[Path] = []
    for _ in range(depth):
        new = list({path.ids[-1] for path in frontier} - steps.keys())
        steps |= {id: [] for id in new}
        hop = sql(_HOP, ids=new, times=[times[id] for id in new], sides=sides)
        for row in run_prepared(hop) if new else ():
            link, (near, far, at, status) = _LINK.instance(row), row[_LINK.count :]
            times[far] = at
            strength = relations.strength(link) * (_OUTDATED if status == Status.OUTDATED else 1)
            steps[near].append(Step(link, far, strength))
        longer = [p.then(s) for p in frontier for s in steps[p.ids[-1]] if s.to not in p.ids]
        frontier = sorted(longer, key=lambda path: (-path.promise, path.ids))[:_BEAM]
        followed += frontier
    return followed


def _sides(direction: Direction, readable: Sql) -> Sql:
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
            directed=list(map(str, directed)),
            undirected=list(map(str, relations.EARLIER_EXPLAINS)),
            order=Sql("<=" if direction == "causes" else ">="),
            fan_out=Sql(str(FAN_OUT)),
        )
        for near_end, far_end, directed in each
    )
    return joined(" UNION ALL ", sides)


def most_promising(paths: list[Path], most: int) -> list[UUID]:
    ranked = sorted(paths, key=lambda path: (-path.promise, path.ids))
    return list(dict.fromkeys(id for path in ranked for id in path.ids))[:most]


def chains_among(paths: list[Path]) -> list[Path]:
    """Best first, less those that only repeat a stretch of a longer one."""
    # What merely resembles a root cause is not a deeper one.
    paths = [path for path in paths if path.ends_surely]
    continued = {path.steps[:end] for path in paths for end in range(len(path.steps))}
    ended = [path for path in paths if path.steps not in continued]
    chains: list[Path] = []
    for path in sorted(ended, key=lambda path: (-path.score, path.ids)):
        rivals = (
            c for c in chains if c.direction == path.direction and c.is_causal >= path.is_causal
        )
        if not any(set(path.ids) <= set(rival.ids) for rival in rivals):
            chains.append(path)
    return chains

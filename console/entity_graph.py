"""Lays entities out on a grid, each beside those it is related to, so that no two names overlap."""

import math
from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from knowledge.entities.profiles import Edge, Graph, Node

MOST_DRAWN = 36

_COLUMNS, _ROWS = 6, 10
_CELL_WIDTH, _CELL_HEIGHT = 160, 104
_MARGIN = 26
_CLEARANCE = 4
_ROUNDS = 3

Point = tuple[int, int]


@dataclass
class Dot:
    node: Node
    x: int
    y: int

    @property
    def radius(self) -> int:
        return min(6 + self.node.memory_count.bit_length(), 13)


@dataclass
class Line:
    """All the relations from one entity to another."""

    edges: list[Edge]
    source: Dot
    target: Dot

    @property
    def path(self) -> str:
        length = math.dist((self.source.x, self.source.y), (self.target.x, self.target.y))
        # An arrow from below stops short of the name, which would hide its tip.
        rise = self.source.y - self.target.y
        share = (self.target.radius + 21) / rise if rise > 0 else (self.target.radius + 3) / length
        x, y = self._along(1 - share)
        return f"M{self.source.x} {self.source.y}L{x} {y}"

    @property
    def label_at(self) -> Point:
        # Clear of the tip, and of the label of a line that runs the other way.
        return self._along(0.36 if self.source.y > self.target.y else 0.56)

    def _along(self, share: float) -> Point:
        start, end = self.source, self.target
        return round(start.x + (end.x - start.x) * share), round(
            start.y + (end.y - start.y) * share
        )


@dataclass
class Drawing:
    dots: list[Dot]
    lines: list[Line]
    width: int
    height: int


def draw(graph: Graph) -> Drawing:
    """The first node is always drawn, and others only if a relation reaches them."""
    neighbours = defaultdict(list)
    for edge in graph.edges:
        neighbours[edge.source].append(edge.target)
        neighbours[edge.target].append(edge.source)
    nodes = {node.id: node for node in graph.nodes}
    starts = [node.id for node in graph.nodes if neighbours[node.id]] or list(nodes)[:1]
    places = _arrange(_breadth_first(starts, neighbours)[:MOST_DRAWN], neighbours)
    if not places:
        return Drawing([], [], 0, 0)

    left, top = (min(axis) for axis in zip(*places.values(), strict=True))
    dots = {
        id: Dot(nodes[id], x - left + _CELL_WIDTH // 2, y - top + _MARGIN)
        for id, (x, y) in places.items()
    }
    lines: dict[tuple[UUID, UUID], Line] = {}
    for edge in graph.edges:
        if edge.source in dots and edge.target in dots:
            line = Line([], dots[edge.source], dots[edge.target])
            lines.setdefault((edge.source, edge.target), line).edges.append(edge)
    width = max(dot.x for dot in dots.values()) + _CELL_WIDTH // 2
    height = max(dot.y for dot in dots.values()) + 2 * _MARGIN
    return Drawing(list(dots.values()), list(lines.values()), width, height)


def _breadth_first(starts: list[UUID], neighbours: dict[UUID, list[UUID]]) -> list[UUID]:
    order: dict[UUID, None] = {}
    for start in starts:
        queue = [start]
        for id in queue:
            if id not in order:
                order[id] = None
                queue += neighbours[id]
    return list(order)


def _arrange(ids: list[UUID], neighbours: dict[UUID, list[UUID]]) -> dict[UUID, Point]:
    # Odd rows are shifted, which gives each cell six others at much the same distance.
    cells = [
        (column * _CELL_WIDTH + row % 2 * _CELL_WIDTH // 2, row * _CELL_HEIGHT)
        for row in range(_ROWS)
        for column in range(_COLUMNS - row % 2)
    ]
    middle = (_COLUMNS - 1) * _CELL_WIDTH // 2, 2 * _CELL_HEIGHT
    places: dict[UUID, Point] = {}
    for id in ids * _ROUNDS:
        places.pop(id, None)
        taken = set(places.values())
        near = {places[other] for other in neighbours[id] if other in places}
        free = (cell for cell in cells if cell not in taken)
        places[id] = min((_cost(cell, near, taken, middle), cell) for cell in free)[1]
    return places


def _cost(cell: Point, near: set[Point], taken: set[Point], middle: Point) -> float:
    """A line that runs through a third entity would seem to end there."""
    cost = math.dist(cell, middle) / 10
    for end in near:
        length = math.dist(cell, end)
        detours = (math.dist(cell, other) + math.dist(other, end) for other in taken - {end})
        cost += length + 2 * _CELL_WIDTH * sum(each < length + _CLEARANCE for each in detours)
    return cost

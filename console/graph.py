"""Lays walked paths out in rows: causes above the memory in the middle, and effects below."""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from knowledge.causes.walker import Path
from memory.models import Link, Memory, Origin

BOX_WIDTH, BOX_HEIGHT = 240, 84
_COLUMN, _ROW = BOX_WIDTH + 24, BOX_HEIGHT + 52


@dataclass
class Box:
    memory: Memory
    x: int
    y: int


@dataclass
class Arrow:
    """From a cause to its effect."""

    link: Link
    cause: Box
    effect: Box

    @property
    def curve(self) -> str:
        (x1, y1), (x2, y2) = self._ends
        return f"M{x1} {y1}C{x1} {y1 + 30} {x2} {y2 - 30} {x2} {y2 - 2}"

    @property
    def _ends(self) -> list[tuple[int, int]]:
        half = BOX_WIDTH // 2
        return [
            (self.cause.x + half, self.cause.y + BOX_HEIGHT),
            (self.effect.x + half, self.effect.y),
        ]


@dataclass
class Drawing:
    boxes: list[Box]
    arrows: list[Arrow]
    width: int
    height: int

    @property
    def guesses(self) -> int:
        return sum(arrow.link.origin != Origin.AGENT for arrow in self.arrows)


def draw(centre: Memory, paths: list[Path], memories: dict[UUID, Memory]) -> Drawing:
    paths = [path for path in paths if memories.keys() >= set(path.ids)]
    # By its longest path, so that arrows point down.
    levels = {centre.id: 0}
    for path in sorted(paths, key=lambda path: -len(path.steps)):
        levels.setdefault(path.ids[-1], len(path.steps) * (-1 if path.direction == "causes" else 1))
    rows = defaultdict(list)
    for id, level in levels.items():
        rows[level].append(memories[id])

    width = max(map(len, rows.values())) * _COLUMN
    boxes = {}
    for place, level in enumerate(sorted(rows)):
        left = (width - len(rows[level]) * _COLUMN + _COLUMN - BOX_WIDTH) // 2
        for column, memory in enumerate(rows[level]):
            boxes[memory.id] = Box(memory, left + column * _COLUMN, 4 + place * _ROW)
    arrows = {}
    for path in paths:
        near, far = (boxes[id] for id in path.ids[-2:])
        link = path.steps[-1].link
        arrows[link.id] = Arrow(link, *((far, near) if path.direction == "causes" else (near, far)))
    height = (len(rows) - 1) * _ROW + BOX_HEIGHT + 8
    return Drawing(list(boxes.values()), list(arrows.values()), width, height)

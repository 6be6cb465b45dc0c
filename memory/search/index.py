"""Where a search finds its candidates: in this process's memory, or else in PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import NamedTuple
from uuid import UUID

from memory.indexing.subjects import Name
from memory.search.counts import Vocabulary
from memory.search.plan import Plan
from memory.search.pool import Pool
from memory.search.scope import Scope


class Sought(NamedTuple):
    name: Name
    rare_word: str | None
    """If it has one, it is looked for inside memories too, and not only at their beginning."""


class Sharers(NamedTuple):
    beginning: list[UUID]
    naming: list[UUID]


class Index(Vocabulary, ABC):
    """The passages in one scope."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    @abstractmethod
    def gather(self, plan: Plan, *, is_crowded: bool = False) -> Pool:
        """Those worth scoring. After a crowd, many more, and none that would only yield."""

    @abstractmethod
    def everything(self, plan: Plan) -> Pool:
        """What exact scoring would score. It is for measuring `gather`."""

    @abstractmethod
    def fetch(self, plan: Plan, ids: Collection[UUID]) -> Pool: ...

    @abstractmethod
    def sharers(self, sought: Sequence[Sought], most: int) -> list[Sharers]:
        """For each name, up to so many current memories that have it and are no turns."""

"""Reads the hits from PostgreSQL, which checks the scope again. So no index can show too much."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from core.actor import Actor
from core.prepared import run_prepared
from core.sql import Columns, Sql, sql, uuid_array
from memory.models import Memory
from memory.replies import SURROUNDINGS, MemoryReply, describe_with
from memory.search import past
from memory.search.ranking import Hit
from memory.search.relevance import WEAK_BELOW
from memory.search.scope import Scope

_MEMORY = Columns(Memory, without=["terms", "fingerprint"])
_LOAD = """
    SELECT found.*, answer FROM (SELECT {question} AS answer OFFSET 0) asked LEFT JOIN (
        SELECT {columns}, {surroundings} FROM memory_memory
        WHERE id = ANY({ids}::uuid[]) AND ({scope}) IS TRUE
    ) found ON true
"""
_NO_QUESTION = Sql("false")


class Loader:
    """For one search. It reads each memory once."""

    def __init__(self, actor: Actor, scope: Scope) -> None:
        self._actor, self._scope = actor, scope
        self._asked: set[UUID] = set()
        self._found: dict[UUID, tuple[Memory, Sequence[Any]]] = {}
        self.described: dict[UUID, Memory] = {}

    def read(self, hits: Iterable[Hit], question: Sql = _NO_QUESTION) -> bool:
        """The answer to a `question` comes in the same round trip."""
        ids = {hit.id for hit in hits} - self._asked
        if not ids and question is _NO_QUESTION:
            return False
        self._asked |= ids
        statement = sql(
            _LOAD,
            question=question,
            columns=_MEMORY.sql,
            surroundings=SURROUNDINGS,
            ids=uuid_array(id.bytes for id in ids),
            scope=self._scope.memories,
        )
        rows = run_prepared(statement)
        for row in (row for row in rows if row[0] is not None):
            memory = _MEMORY.instance(row)
            self._found[memory.id] = memory, row[_MEMORY.count : -1]
        return bool(rows[0][-1])

    def contents(self, hits: Sequence[Hit]) -> dict[UUID, str]:
        self.read(hits)
        return {hit.id: self._found[hit.id][0].content for hit in hits if hit.id in self._found}

    def replies(self, hits: Sequence[Hit], *, explain: bool) -> list[MemoryReply]:
        self.read(hits)
        hits = [hit for hit in hits if hit.id in self._found]
        memories = past.turn_back(self._scope, [self._found[hit.id][0] for hit in hits])
        self.described.update((memory.id, memory) for memory in memories)
        by_id = {hit.id: hit for hit in hits}

        def as_a_hit(memory: Memory) -> dict[str, Any]:
            hit = by_id[memory.id]
            return {
                "score": hit.score,
                "similarity": hit.cosine,
                "injected": hit.injected,
                "relevance": hit.relevance,
                "lacks": list(hit.lacks),
                "copies": hit.copies,
                "weak": hit.relevance < WEAK_BELOW or bool(hit.lacks),
                "score_parts": hit.parts if explain else None,
            }

        surroundings = [self._found[hit.id][1] for hit in hits]
        return describe_with(self._actor, memories, surroundings, as_a_hit)

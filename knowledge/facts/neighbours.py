"""The few memories that are most like a given one, at a cost that no tenant's size raises."""

from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from core.prepared import run_prepared
from core.sql import Sql, condition, sql
from core.users import UNKNOWN
from governance import access
from inference.errors import ModelUnavailable
from knowledge.facts.eligibility import author_of, timed
from memory.indexing import spaces
from memory.models import Memory, TermCount

BY_MEANING = 12
_BY_WORDS = 6
_FARTHEST = 0.35

_WALK = Sql("SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 40")
# Both rankings are read lazily, until enough rows are in scope. The second finds what the first
# misses among many memories that are alike, or that are other readers'.
_NEAREST = """
    WITH own AS (
        SELECT vector FROM memory_embedding
        WHERE memory_id = {id} AND space = {space} AND vector IS NOT NULL
    ),
    rare AS (
        SELECT term, sum(memories) AS uses FROM memory_termcount
        WHERE term = ANY({terms}::text[]) AND {counted}
        GROUP BY term HAVING sum(memories) > 1 ORDER BY 2, 1 LIMIT 8
    ),
    by_meaning AS NOT MATERIALIZED (
        SELECT memory_id FROM memory_embedding WHERE space = {space} AND EXISTS (TABLE own)
        ORDER BY vector::halfvec({width}) <#> (TABLE own) LIMIT 400
    ),
    by_words AS NOT MATERIALIZED (
        SELECT memory_id FROM rare, LATERAL (
            SELECT memory_id FROM memory_posting WHERE term = rare.term
            ORDER BY impact DESC, memory_id DESC LIMIT 200
        ) best
        GROUP BY memory_id ORDER BY sum(1 / ln(1 + uses)) DESC, memory_id DESC LIMIT 400
    )
    SELECT id, (
        SELECT -(vector <#> (TABLE own)) FROM memory_embedding
        WHERE memory_id = id AND space = {space}
    ) FROM (
        (SELECT id FROM by_meaning, LATERAL ({in_scope}) kept LIMIT {by_meaning})
        UNION (SELECT id FROM by_words, LATERAL ({in_scope}) kept LIMIT {by_words})
    ) found
"""
# A user has few memories, which an index of all would lose among other users' that are alike.
_NEAREST_OF_A_USER = """
    SELECT id, (
        SELECT -(vector <#> (
            SELECT vector FROM memory_embedding WHERE memory_id = {id} AND space = {space}
        )) FROM memory_embedding WHERE memory_id = id AND space = {space}
    ) FROM (
        SELECT id FROM memory_memory WHERE user_key = {user} AND id <> {id} AND ({scope}) IS TRUE
        ORDER BY coalesce(ts_valid_start, created_at) DESC LIMIT 5000
    ) own ORDER BY 2 DESC NULLS LAST, id DESC LIMIT {by_meaning}
"""
_IN_SCOPE = (
    "SELECT id FROM memory_memory WHERE id = memory_id AND id <> {id} AND ({scope}) IS TRUE LIMIT 1"
)


class Neighbour(NamedTuple):
    memory: Memory
    closeness: float
    """Their cosine, on the default embedder's scale. It is 0 while either has no vector."""


def nearest(memory: Memory, among: Q) -> list[Neighbour]:
    """Closest first, and only what its author may read and is the same end user's, or none's."""
    if memory.user_key == UNKNOWN:
        return []
    try:
        space = spaces.load(spaces.current_id(), "write")
    except ModelUnavailable:
        return []
    readable = access.permitted(author_of(memory), access.Action.BROWSE)
    scope = condition(Memory, among & readable)
    statement = sql(
        _NEAREST_OF_A_USER if memory.user_key else _NEAREST,
        user=memory.user_key,
        scope=scope,
        id=memory.id,
        # No parameters, or a kept plan could not use the space's partial index.
        space=Sql(str(space.id)),
        width=Sql(str(space.survey.dimensions)),
        terms=list(memory.terms or ()),
        counted=condition(TermCount, access.granted(author_of(memory), access.Action.BROWSE)),
        in_scope=sql(_IN_SCOPE, id=memory.id, scope=scope),
        by_meaning=BY_MEANING,
        by_words=_BY_WORDS,
    )
    closeness: dict[UUID, float] = {}
    for id, cosine in run_prepared(statement, _WALK):
        if cosine is None:
            closeness[id] = 0
        elif (scaled := space.survey.on_usual_scale(cosine)) >= _FARTHEST:
            closeness[id] = min(scaled, 1)
    found = timed(Memory.objects.filter(id__in=closeness)) if closeness else []
    neighbours = [Neighbour(other, closeness[other.id]) for other in found]
    return sorted(neighbours, key=lambda near: (-near.closeness, near.memory.id))

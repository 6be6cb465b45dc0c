"""The few memories that are most like a given one, at a cost that no tenant's size raises."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q
from django.db.models.expressions import RawSQL

from core.prepared import run_prepared
from core.sql import Sql, columns, condition, sql
from core.users import UNKNOWN
from governance import access
from inference.errors import ModelUnavailable
from knowledge.facts.comparison.templates import Bond, bonds
from knowledge.facts.eligibility import author_of, timed
from memory.indexing import spaces
from memory.models import Memory, TermCount

BY_MEANING = 12
_BY_WORDS = 6
_FARTHEST = 0.35

ITS_TIME = RawSQL("note.event_time", ())
"""For a condition on neighbours: the event time of the memory whose neighbours they are."""

_WALK = Sql("SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 40")

_FOR_EACH = """
    SELECT note.id, near.* FROM (
        SELECT *, (
            SELECT vector FROM memory_embedding WHERE memory_id = id AND space = {space}
        ) FROM unnest({ids}::uuid[], {times}::timestamptz[]) given (id, event_time) OFFSET 0
    ) note, LATERAL ({nearest}) near
"""
_COSINE = """(
    SELECT -(vector <#> note.vector) FROM memory_embedding
    WHERE memory_id = found.id AND space = {space}
)"""
# Both rankings are read lazily, until enough rows are in scope. The second finds what the first
# misses among many memories that are alike, or that are other readers'.
_NEAREST = """
    WITH rare AS (
        SELECT term, sum(memories) AS uses FROM memory_termcount
        WHERE {counted} AND term = ANY(ARRAY(
            SELECT jsonb_object_keys(terms) FROM memory_memory WHERE id = note.id
        ))
        GROUP BY term HAVING sum(memories) > 1 ORDER BY 2, 1 LIMIT 8
    ),
    by_meaning AS NOT MATERIALIZED (
        SELECT memory_id FROM memory_embedding WHERE space = {space} AND note.vector IS NOT NULL
        ORDER BY vector::halfvec({width}) <#> note.vector LIMIT 400
    ),
    by_words AS NOT MATERIALIZED (
        SELECT memory_id FROM rare, LATERAL (
            SELECT memory_id FROM memory_posting WHERE term = rare.term
            ORDER BY impact DESC, memory_id DESC LIMIT 200
        ) best
        GROUP BY memory_id ORDER BY sum(1 / ln(1 + uses)) DESC, memory_id DESC LIMIT 400
    )
    SELECT id, {cosine} FROM (
        (SELECT id FROM by_meaning, LATERAL ({in_scope}) kept LIMIT {by_meaning})
        UNION (SELECT id FROM by_words, LATERAL ({in_scope}) kept LIMIT {by_words})
    ) found
"""
# A user has few memories, which an index of all would lose among other users' that are alike.
_NEAREST_OF_A_USER = """
    SELECT id, {cosine} FROM (
        SELECT id FROM memory_memory WHERE user_key = {user} AND id <> note.id AND ({scope}) IS TRUE
        ORDER BY coalesce(ts_valid_start, created_at) DESC LIMIT 5000
    ) found ORDER BY 2 DESC NULLS LAST, id DESC LIMIT {by_meaning}
"""
_IN_SCOPE = """
    SELECT id FROM memory_memory WHERE id = memory_id AND id <> note.id AND ({scope}) IS TRUE
    LIMIT 1
"""


class Neighbour(NamedTuple):
    memory: Memory
    closeness: float
    """Their cosine, on the default embedder's scale. It is 0 while either has no vector."""
    bond: Bond = Bond.MEANING


def nearest(memory: Memory, among: Q) -> list[Neighbour]:
    return nearest_to_each([memory], among)[memory]


def nearest_to_each(memories: Iterable[Memory], among: Q) -> dict[Memory, list[Neighbour]]:
    """Closest first, and only what its author may read and is the same end user's, or none's."""
    neighbours: dict[Memory, list[Neighbour]] = {memory: [] for memory in memories}
    by_author = defaultdict(list)
    for memory in neighbours:
        if memory.user_key != UNKNOWN:
            by_author[memory.agent_id, memory.fleet_id, memory.user_key].append(memory)
    if not by_author:
        return neighbours
    try:
        space = spaces.load(spaces.current_id(), "write")
    except ModelUnavailable:
        return neighbours
    close = [row for own in by_author.values() for row in _close_to(own, among, space)]
    known = {memory.id: memory for memory in neighbours}
    found = timed(Memory.objects.defer("terms")).filter(id__among={id for _, id, _ in close})
    others = {other.id: other for other in found}
    for own, id, closeness in sorted(close, key=lambda row: (-row[2], row[1])):
        if id in others:
            neighbours[known[own]].append(Neighbour(others[id], closeness))
    return {memory: _with_bonds(memory, near) for memory, near in neighbours.items()}


def _with_bonds(memory: Memory, neighbours: list[Neighbour]) -> list[Neighbour]:
    found = bonds(memory.content, [near.memory.content for near in neighbours])
    return [near._replace(bond=bond) for near, bond in zip(neighbours, found, strict=True)]


def _close_to(
    memories: list[Memory], among: Q, space: spaces.Space
) -> Iterator[tuple[UUID, UUID, float]]:
    """For memories of one author: the id of one, that of a neighbour, and their closeness."""
    author = author_of(memories[0])
    scope = condition(Memory, among & access.permitted(author, access.Action.BROWSE))
    # No parameter, or a kept plan could not use the space's partial index.
    space_id = Sql(str(space.id))
    each = sql(
        _NEAREST_OF_A_USER if author.user_key else _NEAREST,
        user=author.user_key,
        scope=scope,
        space=space_id,
        width=Sql(str(space.survey.dimensions)),
        cosine=sql(_COSINE, space=space_id),
        counted=condition(TermCount, access.granted(author, access.Action.BROWSE)),
        in_scope=sql(_IN_SCOPE, scope=scope),
        by_meaning=BY_MEANING,
        by_words=_BY_WORDS,
    )
    ids, times = columns([(memory.id, vars(memory).get("event_time")) for memory in memories])
    statement = sql(_FOR_EACH, ids=ids, times=times, space=space_id, nearest=each)
    for own, id, cosine in run_prepared(statement, _WALK):
        if cosine is None:
            yield own, id, 0
        elif (scaled := space.survey.on_usual_scale(cosine)) >= _FARTHEST:
            yield own, id, min(scaled, 1)

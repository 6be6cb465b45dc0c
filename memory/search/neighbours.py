"""The memories one step from a search's best hits, or from the entities that its query names.

Each step is checked against the reader's rights before any cut, and has a fixed budget of rows.
"""

import functools
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from core.actor import Actor
from core.prepared import run_prepared
from core.sql import Sql, condition, sql, uuid_array
from governance import access
from memory import relations
from memory.models import LIVE_STATUSES, Description, EntityRelation, Link, Memory
from memory.search.plan import Plan
from memory.search.scope import Scope
from memory.selectors import visible

SCANNED = 400
"""Rows read of any one index range, hidden ones included."""
MEMBERS = 32
"""How many of an entity's newest memories, or of a memory's chunks, meet the query's vector."""
KEPT = 5
"""How many of them count, the closest first."""
OVERLAP = 0.3
"""How much of a neighbour's likeness to the hit is taken off its closeness to the query."""
_MEANINGS = 3
_EDGES = 8
_STATEMENTS = 32
_BRIDGES = 12
_ADRIFT = 0.5


Starts = dict[str, object]


class Way(StrEnum):
    """How a memory was reached, by the name of its part of the score."""

    ALIAS = "entity"
    SHARED_ENTITY = "shared_entity"
    RELATED_ENTITY = "related_entity"
    LINK = "link"


class Neighbour(NamedTuple):
    id: UUID
    """Of the memory or, if that is long, of its closest chunk."""
    way: Way
    hit: int
    """Which of the hits it was reached from. The first, if from the query."""
    crowd: int
    """How many readable memories were reached by the same entity, or the same kind of link."""
    cosine: float | None
    likeness: float | None
    """Its cosines with the query and with the hit."""
    strength: float


def _mentions(among: str, of: str = "in_scope") -> str:
    """Stale mentions outlast a rewrite, or the hiding of an alias, until the job has run."""
    return f"""
        SELECT mention.*, child_count
        FROM (SELECT * FROM memory_mention WHERE {among} LIMIT {SCANNED}) mention, LATERAL (
            SELECT child_count FROM {of} WHERE id = mention.memory_id
            AND content_digest = coalesce(mention.content_digest, content_digest) OFFSET 0
        ) mentioning
        WHERE (alias_from_id IS NULL OR (SELECT true FROM readable WHERE id = alias_from_id))
    """


def _both_ways(side: str) -> str:
    ends = [("source_id", "target_id"), ("target_id", "source_id")]
    return " UNION ALL ".join(f"({side.format(near=near, far=far)})" for near, far in ends)


_NEWEST = "ORDER BY memory_id DESC"

# What a name means depends on what the reader may know, but not on the request's filters.
_NAMED = f"""
    SELECT DISTINCT entity_id FROM names, LATERAL ((
        SELECT entity_id
        FROM ({_mentions(f"name_id = wanted AND name IS NOT NULL {_NEWEST}", of="readable")}) called
        LIMIT {_MEANINGS}
    ) UNION ALL (
        SELECT entity_id
        FROM (SELECT * FROM memory_description WHERE name_id = wanted LIMIT {SCANNED})
             memory_description
        WHERE {{descriptions}} LIMIT {_MEANINGS}
    )) meant
"""
# That people who talk call each other by name says nothing of their subject.
_NO_SPEAKER = "lower(split_part(coalesce(name, ''), ' ', 1)) <> ALL({speakers}::text[])"
# A hit is a surer first step if it is about something that the query names.
_OF_HITS = f"""
    SELECT entity_id, '{Way.SHARED_ENTITY}', place, footing / count(*) OVER (PARTITION BY place)
    FROM hits, LATERAL (
        SELECT DISTINCT entity_id, footing FROM (
            SELECT entity_id, name, CASE WHEN bool_or(entity_id IN (TABLE named)) OVER ()
                                    THEN 1 ELSE {_ADRIFT} END AS footing
            FROM ({_mentions("memory_id = whole")}) mentioned
        ) marked
        WHERE entity_id NOT IN (TABLE named) AND {_NO_SPEAKER}
          AND (parent_id IS NULL OR strpos(content, coalesce(name, '')) > 0)
        ORDER BY entity_id LIMIT {_EDGES}
    ) own
"""
_RELATIONS = f"""
    SELECT {{far}} AS other, weight
    FROM (SELECT * FROM memory_entityrelation WHERE {{near}} = entity_id LIMIT {SCANNED})
         memory_entityrelation
    WHERE (content_digest IS NOT NULL OR {{{{relations}}}}) AND (evidence_id IS NULL OR (
        SELECT status IN ({", ".join(f"'{status}'" for status in sorted(LIVE_STATUSES))})
           AND content_digest = coalesce(memory_entityrelation.content_digest, content_digest)
        FROM in_scope WHERE id = evidence_id
    )) LIMIT {_STATEMENTS}
"""
# A relation counts once, however many memories say it.
_DISTINCT_RELATIONS = f"""
    SELECT other, max(weight) AS weight FROM ({_RELATIONS}) said
    GROUP BY other ORDER BY 2 DESC, 1 LIMIT {_EDGES}
"""
_RELATED = f"""
    SELECT other, '{Way.RELATED_ENTITY}', 1, weight / count(*) OVER (PARTITION BY entity_id)
    FROM named, LATERAL ({_both_ways(_DISTINCT_RELATIONS)}) relation
"""
# One that has the query's own name for the entity has its due from the keywords.
_BY_ANOTHER_NAME = f"""
    (way <> '{Way.ALIAS}' OR (name IS NULL OR name_id NOT IN (TABLE names)) AND NOT EXISTS (
        SELECT FROM memory_mention own WHERE own.memory_id = mention.memory_id
        AND own.entity_id = mention.entity_id AND name IS NOT NULL AND name_id IN (TABLE names)
    ))
"""
# Of an entity that is everywhere: its newest memories, and those that the search has already.
_MEMBERS = f"""
    SELECT memory_id, child_count, min(name) AS name FROM ((
        {_mentions(f"entity_id = bridge {_NEWEST}")} AND {_BY_ANOTHER_NAME} LIMIT {MEMBERS}
    ) UNION ALL (
        {_mentions("entity_id = bridge AND memory_id = ANY({pooled}::uuid[])")}
        AND {_BY_ANOTHER_NAME}
    )) found GROUP BY 1, 2
"""
# Succession follows replacements, a duplicate has nothing to add, and a guessed association is
# mere resemblance, which the vectors have counted already.
_TELLING_LINKS = f"""
    SELECT * FROM (
        SELECT * FROM memory_link WHERE {{near}} = whole
        ORDER BY confidence DESC, id DESC LIMIT {SCANNED}
    ) strongest
    WHERE retracted_at IS NULL AND confidence >= {relations.LEAST_CONFIDENCE}
      AND relation NOT IN ('supersedes', 'duplicates')
      AND (relation, origin) <> ('associated_with', 'heuristic')
"""
_LINKS = f"""
    SELECT confidence, relation, origin, other.* FROM ({_TELLING_LINKS}) link,
    LATERAL (SELECT id, child_count FROM in_scope WHERE id = link.{{far}} OFFSET 0) other
    LIMIT {_EDGES}
"""
_PASSAGE = f"""
    SELECT id, cosine, likeness, cosine - likeness * {OVERLAP} * (way <> '{Way.ALIAS}')::int AS adds
    FROM unnest(CASE WHEN child_count = 0 THEN ARRAY[memory_id] ELSE ARRAY(
        SELECT id FROM memory_memory
        WHERE parent_id = memory_id AND strpos(content, coalesce(name, '')) > 0 LIMIT {MEMBERS}
    ) END) id LEFT JOIN LATERAL (
        SELECT -(vector <#> (TABLE asked)) AS cosine, -(vector <#> meaning) AS likeness
        FROM vectors WHERE memory_id = id OFFSET 0
    ) compared ON true ORDER BY adds DESC NULLS LAST, id LIMIT 1
"""
# What is not materialized is a view: it spares sending the reader's rights once for each use.
_NEIGHBOURS = f"""
    WITH asked AS MATERIALIZED (SELECT {{vector}}::halfvec),
    names AS MATERIALIZED (SELECT unnest({{names}}::uuid[]) AS wanted),
    vectors AS NOT MATERIALIZED (SELECT * FROM memory_embedding WHERE space = {{space}}),
    readable AS NOT MATERIALIZED (SELECT * FROM memory_memory WHERE ({{readable}}) IS TRUE),
    in_scope AS NOT MATERIALIZED (SELECT * FROM memory_memory WHERE ({{in_scope}}) IS TRUE),
    hits AS MATERIALIZED (
        SELECT place, hit.* FROM unnest({{hits}}::uuid[]) WITH ORDINALITY best (hit_id, place),
        LATERAL (
            SELECT coalesce(parent_id, id) AS whole, parent_id, content,
                   (SELECT vector FROM vectors WHERE memory_id = id) AS meaning
            FROM memory_memory WHERE id = hit_id OFFSET 0
        ) hit
    ),
    named AS MATERIALIZED ({_NAMED}),
    bridges AS (
        SELECT * FROM (
            SELECT DISTINCT ON (bridge) * FROM (
                SELECT entity_id, '{Way.ALIAS}', 1, 'infinity'::float FROM named
                UNION ALL {_OF_HITS} UNION ALL {_RELATED}
            ) every (bridge, way, place, weight) ORDER BY bridge, weight DESC, place, way DESC
        ) once ORDER BY weight DESC, place, bridge LIMIT {_BRIDGES}
    ),
    steps (bridge, way, place, weight, relation, origin, memory_id, child_count, name) AS (
        SELECT bridges.*, NULL, NULL, member.* FROM bridges, LATERAL ({_MEMBERS}) member
        UNION ALL
        SELECT NULL, '{Way.LINK}', place, link.*, NULL
        FROM hits, LATERAL ({_both_ways(_LINKS)}) link
    )
    SELECT id, way, place, crowd, cosine, likeness, weight, relation, origin FROM (
        SELECT steps.*, passage.*, count(*) OVER route AS crowd,
               row_number() OVER (route ORDER BY adds DESC NULLS LAST, id DESC) AS standing
        FROM steps JOIN hits USING (place), LATERAL ({_PASSAGE}) passage
        WHERE way = '{Way.ALIAS}' OR memory_id NOT IN (SELECT whole FROM hits)
        WINDOW route AS (PARTITION BY bridge, place, relation)
    ) ranked WHERE standing <= {KEPT} OR way IN ('{Way.ALIAS}', '{Way.LINK}')
"""
# Most searches have nowhere to go, and this takes a tenth of the time to plan.
_HAS_A_FIRST_STEP = f"""
    EXISTS (
        SELECT FROM memory_mention WHERE name_id = ANY({{names}}::uuid[]) AND name IS NOT NULL
    ) OR EXISTS (
        SELECT FROM memory_description WHERE name_id = ANY({{names}}::uuid[])
    ) OR EXISTS (
        SELECT FROM (
            SELECT coalesce(parent_id, id) AS whole FROM memory_memory
            WHERE id = ANY({{hits}}::uuid[]) OFFSET 0
        ) hit
        WHERE EXISTS (SELECT FROM memory_mention WHERE memory_id = whole AND {_NO_SPEAKER} OFFSET 0)
           OR EXISTS ({_both_ways(_TELLING_LINKS)})
    )
"""


def starting_from(hits: Sequence[UUID], names: Iterable[UUID], speakers: Iterable[str]) -> Starts:
    return {
        "hits": uuid_array(id.bytes for id in hits),
        "names": uuid_array(id.bytes for id in names),
        "speakers": list(speakers),
    }


def has_a_first_step(starts: Starts) -> Sql:
    return sql(_HAS_A_FIRST_STEP, **starts)


def neighbours_of(
    actor: Actor, plan: Plan, scope: Scope, starts: Starts, *, pooled: Iterable[bytes]
) -> list[Neighbour]:
    statement = sql(
        _NEIGHBOURS,
        **_rights(actor.as_reader()),
        in_scope=scope.current.memories,
        vector=plan.vector_literal,
        space=plan.space,
        **starts,
        pooled=uuid_array(pooled),
    )
    return [
        Neighbour(id, Way(way), place - 1, crowd, cosine, likeness, _strength(*tie))
        for id, way, place, crowd, cosine, likeness, *tie in run_prepared(statement)
    ]


def _strength(weight: float, relation: str | None, origin: str) -> float:
    if relation is None:
        return min(weight, 1)
    return relations.strength(Link(relation=relation, origin=origin, confidence=weight))


@functools.lru_cache(maxsize=4096)
def _rights(reader: Actor) -> dict[str, Sql]:
    said = Q(access.permitted(reader, access.Action.BROWSE), withdrawn_by=None)
    return {
        "readable": condition(Memory, visible(reader, access.Action.BROWSE)),
        "descriptions": condition(Description, said),
        "relations": condition(EntityRelation, said),
    }

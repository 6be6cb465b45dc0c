"""Entities as one reader sees them: every name, type and count is worked out from its evidence."""

import json
from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from core.actor import Actor
from core.errors import Conflict, NotFound
from core.schema import Output, TenantOutput
from core.sql import Sql, sql
from memory import usage
from memory.mentions.names import name_id, name_key
from memory.mentions.placements import current_id
from memory.mentions.selectors import Evidence
from memory.models import EntityRelation
from memory.replies import MemoryReply, describe
from memory.selectors import access_memory

MOST_MEMORIES = 50
MOST_RELATIONS = 200
MOST_ALIASES = 50
MOST_EDGES = 5000


class EntitySummary(TenantOutput):
    id: UUID
    canonical_name: str
    entity_type: str
    aliases: list[str]
    fleet_id: str | None
    """Set if all that the reader knows of it comes from one fleet."""
    attributes: dict[str, Any]
    memory_count: int


class OutgoingRelation(Output):
    id: UUID
    relation_type: str
    to_entity_id: UUID
    to_entity_name: str
    weight: float
    evidence_memory_id: UUID | None


class IncomingRelation(Output):
    id: UUID
    relation_type: str
    from_entity_id: UUID
    from_entity_name: str
    weight: float
    evidence_memory_id: UUID | None


class EntityReply(EntitySummary):
    linked_memories: list[MemoryReply]
    """The newest 50."""
    relations: list[OutgoingRelation]
    incoming_relations: list[IncomingRelation]


class Node(Output):
    id: UUID
    label: str
    type: str
    fleet_id: str | None
    attributes: dict[str, Any]
    memory_count: int


class Edge(Output):
    id: UUID
    source: UUID
    target: UUID
    relation_type: str
    weight: float
    evidence_memory_id: UUID | None


class Graph(Output):
    nodes: list[Node]
    edges: list[Edge]
    truncated: bool


# What was stated by hand comes before what was extracted, and the tenant's word before an agent's.
_SUMMARIES = """
    WITH described (entity_id, name_id, name, entity_type, fleet_id, id, agent_id, attributes)
        AS ({descriptions}),
    mentioned (entity_id, name_id, name, entity_type, fleet_id, memory_id) AS ({mentions}),
    evidence AS (
        SELECT *, NULL::bigint AS place FROM mentioned
        UNION ALL
        SELECT entity_id, name_id, name, entity_type, fleet_id, NULL,
            row_number() OVER (ORDER BY agent_id IS NOT NULL, id DESC)
        FROM described
    ),
    chosen AS (
        SELECT entity_id, count(DISTINCT memory_id) AS memories, coalesce(
            (array_agg(entity_type ORDER BY place) FILTER (WHERE place IS NOT NULL))[1],
            mode() WITHIN GROUP (ORDER BY entity_type) FILTER (WHERE entity_type <> 'other'),
            'other'
        ) AS entity_type, coalesce(
            (array_agg(name ORDER BY place)
                FILTER (WHERE place IS NOT NULL AND name_id = entity_id))[1],
            mode() WITHIN GROUP (ORDER BY name) FILTER (WHERE name_id = entity_id),
            mode() WITHIN GROUP (ORDER BY name)
        ) AS name,
        (array_agg(DISTINCT name) FILTER (WHERE name IS NOT NULL))[:{most_aliases}] AS names,
        CASE WHEN count(fleet_id) = count(*) AND min(fleet_id) = max(fleet_id)
            THEN min(fleet_id) END AS fleet_id
        FROM evidence GROUP BY entity_id HAVING count(name) > 0 AND {named}
    )
    SELECT entity_id, name, entity_type, names, fleet_id, memories, (
        SELECT json_object_agg(key, value ORDER BY agent_id IS NULL, id)::text
        FROM described, jsonb_each(attributes) WHERE described.entity_id = page.entity_id
    ) FROM (
        SELECT * FROM chosen WHERE {typed}
        ORDER BY memories DESC, name, entity_id LIMIT {limit} OFFSET {offset}
    ) page ORDER BY memories DESC, name, entity_id
"""
_NAMED = """bool_or(
    name_id = {name_id} AND name IS NOT NULL
    OR strpos(translate(lower(name), '-_', '  '), translate(lower({search}), '-_', '  ')) > 0
)"""


def summaries(
    evidence: Evidence,
    ids: Collection[UUID] | None = None,
    *,
    search: str | None = None,
    entity_type: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[EntitySummary]:
    """The most mentioned first."""
    if ids is not None and not ids:
        return []
    among = Q() if ids is None else Q(entity_id__in=ids)
    shared = ("entity_id", "name_id", "name", "entity_type")
    descriptions = evidence.descriptions.filter(among)
    statement = sql(
        _SUMMARIES,
        descriptions=_select(descriptions, *shared, "fleet_id", "id", "agent_id", "attributes"),
        mentions=_select(evidence.mentions.filter(among), *shared, "memory__fleet_id", "memory"),
        named=sql(_NAMED, name_id=name_id(search), search=search) if search else Sql("true"),
        typed=sql("entity_type = {type}", type=entity_type) if entity_type else Sql("true"),
        most_aliases=MOST_ALIASES,
        limit=limit,
        offset=offset,
    )
    return [
        EntitySummary(
            id=id,
            canonical_name=name,
            entity_type=type,
            aliases=[alias for alias in names if alias != name],
            fleet_id=fleet_id,
            memory_count=count,
            attributes={k: v for k, v in json.loads(attributes or "{}").items() if v is not None},
        )
        for id, name, type, names, fleet_id, count, attributes in statement.rows()
    ]


def _select(rows: QuerySet[Any], *columns: str) -> Sql:
    return Sql(*rows.values_list(*columns).query.sql_with_params())


def list_entities(
    *, actor: Actor, fleet_id: str | None = None, memory_id: UUID | None = None, **wanted: Any
) -> list[EntitySummary]:
    evidence, ids = Evidence(actor, fleet_id), None
    if memory_id is not None:
        mentions = evidence.mentions.filter(memory=access_memory(actor, memory_id).whole_id)
        ids = set(mentions.values_list("entity_id", flat=True))
    return summaries(evidence, ids, **wanted)


def summary_of(*, actor: Actor, entity_id: UUID) -> EntitySummary:
    evidence = Evidence(actor)
    for summary in summaries(evidence, [current_id(entity_id)]):
        return summary
    raise NotFound("No such entity.")


def entity_named(*, actor: Actor, name: str) -> UUID:
    """The one entity that has just this name or alias."""
    evidence, key = Evidence(actor), name_key(name)
    # A name that was stated with a second type has that type in its id.
    types = evidence.descriptions.values_list("entity_type", flat=True).distinct()
    named = Q(name_id__in=[name_id(name, type) for type in ("", *types)])
    mentioned = evidence.names.filter(named).values_list("entity_id", flat=True)
    described = evidence.descriptions.filter(named).values_list("entity_id")
    found = summaries(evidence, set(mentioned.union(described)))
    own = [each.id for each in found if name_key(each.canonical_name) == key]
    ids = own or [each.id for each in found]
    if len(ids) > 1:
        raise Conflict(f"Several entities have this name: {', '.join(map(str, ids[:10]))}.")
    if not ids:
        raise NotFound("No such entity.")
    return ids[0]


def get_entity(*, actor: Actor, entity_id: UUID) -> EntityReply:
    evidence, entity = Evidence(actor), summary_of(actor=actor, entity_id=entity_id)
    memories = list(evidence.memories_of(entity.id)[:MOST_MEMORIES])
    usage.note_given(actor, "list", memories)
    outgoing = _distinct(evidence.relations.filter(source_id=entity.id), MOST_RELATIONS)
    incoming = _distinct(evidence.relations.filter(target_id=entity.id), MOST_RELATIONS)
    others = {each.target_id for each in outgoing} | {each.source_id for each in incoming}
    names = {other.id: other.canonical_name for other in summaries(evidence, others)}
    return EntityReply(
        **dict(entity),
        linked_memories=describe(actor, memories),
        relations=[
            OutgoingRelation(**_told(r), to_entity_id=r.target_id, to_entity_name=name)
            for r in outgoing
            if (name := names.get(r.target_id))
        ],
        incoming_relations=[
            IncomingRelation(**_told(r), from_entity_id=r.source_id, from_entity_name=name)
            for r in incoming
            if (name := names.get(r.source_id))
        ],
    )


def get_graph(
    *, actor: Actor, limit: int, fleet_id: str | None = None, around: UUID | None = None
) -> Graph:
    """The most mentioned entities or, around one, those within two relations of it."""
    evidence = Evidence(actor, fleet_id)
    if around is None:
        entities = summaries(evidence, limit=limit + 1)
    else:
        entities = _neighbourhood(evidence, evidence.access(around), limit + 1)
    nodes = [
        Node(label=each.canonical_name, type=each.entity_type, **dict(each))
        for each in entities[:limit]
    ]
    ids = [node.id for node in nodes]
    among = _distinct(evidence.relations.filter(source_id__in=ids, target_id__in=ids), MOST_EDGES)
    edges = [Edge(**_told(each), source=each.source_id, target=each.target_id) for each in among]
    is_cut = len(entities) > limit or len(edges) == MOST_EDGES
    return Graph(nodes=nodes, edges=edges, truncated=is_cut)


def _neighbourhood(evidence: Evidence, centre: UUID, limit: int) -> list[EntitySummary]:
    found = ring = summaries(evidence, [centre])
    for _ in range(2):
        ids = [each.id for each in ring]
        touching = evidence.relations.filter(Q(source_id__in=ids) | Q(target_id__in=ids))
        pairs = touching.values_list("source_id", "target_id").distinct()[:MOST_EDGES]
        beyond = {end for pair in pairs for end in pair} - {each.id for each in found}
        ring = summaries(evidence, beyond, limit=limit - len(found))
        found = found + ring
    return found


def _distinct(relations: QuerySet[EntityRelation], limit: int) -> list[EntityRelation]:
    """One row for each relation, however often it was said: by hand first, then the newest."""
    triple = ("source_id", "relation_type", "target_id")
    by_hand, by_tenant = Q(content_digest=None), Q(agent_id=None)
    ranked = relations.alias(by_hand=by_hand, by_tenant=by_tenant)
    return list(ranked.order_by(*triple, "-by_hand", "-by_tenant", "-id").distinct(*triple)[:limit])


def _told(relation: EntityRelation) -> dict[str, Any]:
    return {
        "id": relation.triple_id,
        "relation_type": relation.relation_type,
        "weight": relation.weight,
        "evidence_memory_id": relation.evidence_id,
    }

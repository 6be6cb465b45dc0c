"""Entities as one reader sees them: every name, type and count is worked out from its evidence."""

from typing import Any
from uuid import UUID

from django.db.models import Q

from core.actor import Actor
from core.errors import Conflict, NotFound
from core.schema import Output
from knowledge.entities.relations import relations_of
from knowledge.entities.summaries import EntitySummary, ranking, summaries
from memory import usage
from memory.mentions.names import name_id, name_key
from memory.mentions.placements import current_id
from memory.mentions.selectors import Evidence
from memory.models import EntityRelation
from memory.replies import MemoryReply, describe
from memory.selectors import access_memory

MOST_MEMORIES = 50
MOST_RELATIONS = 200
MOST_EDGES = 5000
_WEIGHED_FOR_EACH = 10
"""How many relations are read for each place in the graph around an entity."""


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
    count_is_capped: bool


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


def list_entities(
    *, actor: Actor, fleet_id: str | None = None, memory_id: UUID | None = None, **wanted: Any
) -> list[EntitySummary]:
    evidence = Evidence(actor, fleet_id)
    if memory_id is None:
        return ranking(evidence, **wanted)
    mentions = evidence.mentions.filter(memory=access_memory(actor, memory_id).whole_id)
    return summaries(evidence, set(mentions.values_list("entity_id", flat=True)), **wanted)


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
    memories = list(evidence.memories_of(entity.id, MOST_MEMORIES))
    usage.note_given(actor, "list", memories)
    outgoing = relations_of(evidence, "source", [entity.id], limit=MOST_RELATIONS)
    incoming = relations_of(evidence, "target", [entity.id], limit=MOST_RELATIONS)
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
        entities = ranking(evidence, limit=limit + 1)
    else:
        entities = _neighbourhood(evidence, evidence.access(around), limit + 1)
    nodes = [
        Node(label=each.canonical_name, type=each.entity_type, **dict(each))
        for each in entities[:limit]
    ]
    ids = [node.id for node in nodes]
    among = relations_of(evidence, "source", ids, others=ids, limit=MOST_EDGES)
    edges = [Edge(**_told(each), source=each.source_id, target=each.target_id) for each in among]
    is_cut = len(entities) > limit or len(edges) == MOST_EDGES
    return Graph(nodes=nodes, edges=edges, truncated=is_cut)


def _neighbourhood(evidence: Evidence, centre: UUID, limit: int) -> list[EntitySummary]:
    found = ring = summaries(evidence, [centre])
    for _ in range(2):
        ids = [each.id for each in ring]
        most = min(MOST_EDGES, _WEIGHED_FOR_EACH * limit)
        beyond = {each.target_id for each in relations_of(evidence, "source", ids, limit=most)}
        beyond |= {each.source_id for each in relations_of(evidence, "target", ids, limit=most)}
        beyond -= {each.id for each in found}
        ring = summaries(evidence, beyond, limit=limit - len(found))
        found = found + ring
    return found


def _told(relation: EntityRelation) -> dict[str, Any]:
    return {
        "id": relation.triple_id,
        "relation_type": relation.relation_type,
        "weight": relation.weight,
        "evidence_memory_id": relation.evidence_id,
    }

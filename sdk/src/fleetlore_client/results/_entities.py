from typing import Any

from fleetlore_client.results._base import Result
from fleetlore_client.results._knowledge import Memory


class EntitySummary(Result):
    id: str
    canonical_name: str
    entity_type: str
    aliases: list[str]
    fleet_id: str | None
    attributes: dict[str, Any]
    memory_count: int
    count_is_capped: bool = False


class _Related(Result):
    id: str
    relation_type: str
    weight: float
    evidence_memory_id: str | None


class OutgoingRelation(_Related):
    to_entity_id: str
    to_entity_name: str


class IncomingRelation(_Related):
    from_entity_id: str
    from_entity_name: str


class Entity(EntitySummary):
    linked_memories: list[Memory]
    relations: list[OutgoingRelation]
    incoming_relations: list[IncomingRelation]


class EntityRelation(_Related):
    from_entity_id: str
    to_entity_id: str
    fleet_id: str | None


class GraphNode(Result):
    id: str
    label: str
    type: str
    fleet_id: str | None
    attributes: dict[str, Any]
    memory_count: int
    count_is_capped: bool = False


class GraphEdge(_Related):
    source: str
    target: str


class EntityGraph(Result):
    nodes: list[GraphNode]
    edges: list[GraphEdge]
    truncated: bool

from typing import Annotated, Self
from uuid import UUID

from django.urls import path
from pydantic import Field, model_validator
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Label, Name, TenantInput, TenantOutput
from governance.identity import act_as
from knowledge.entities import descriptions, merges, profiles
from knowledge.entities.profiles import EntityReply, Graph
from knowledge.entities.summaries import EntitySummary
from memory.parameters import Acting


class EntitiesQuery(Acting):
    fleet_id: Name | None = None
    """Only what this fleet's memories support."""
    entity_type: descriptions.TypeName | None = None
    search: Label | None = None
    """Part of a name or of an alias."""
    memory_id: UUID | None = None
    """Only those that this memory mentions."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    offset: Annotated[int, Field(ge=0, le=1_000_000)] = 0


class GraphQuery(Acting):
    fleet_id: Name | None = None
    around: UUID | None = None
    """Only the entities within two relations of this one."""
    limit: Annotated[int, Field(ge=1, le=2000)] = 500


class NewEntity(descriptions.EntityStatement, Acting):
    pass


class NewRelation(descriptions.RelationStatement, Acting):
    pass


class EntityMerge(TenantInput):
    into_id: UUID


class EntitySplit(TenantInput):
    name: Label | None = None
    """An alias that means something else."""
    memory_ids: Annotated[list[UUID], Field(min_length=1, max_length=100)] | None = None
    """Memories that are about a namesake."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.name is None) == (self.memory_ids is None):
            raise ValueError("Give either name or memory_ids")
        return self


class RelationReply(TenantOutput):
    id: UUID = Field(validation_alias="triple_id")
    from_entity_id: UUID = Field(validation_alias="source_id")
    relation_type: str
    to_entity_id: UUID = Field(validation_alias="target_id")
    weight: float
    fleet_id: str | None
    evidence_memory_id: UUID | None = Field(validation_alias="evidence_id")


class EntitiesView(APIView):
    @endpoint("list_entities")
    def get(self, actor: Actor, query: EntitiesQuery) -> list[EntitySummary]:
        """The entities that the caller's memories support, the most mentioned first."""
        wanted = query.model_dump(exclude=set(Acting.model_fields))
        return profiles.list_entities(actor=act_as(actor, query.agent_id), **wanted)


class EntityView(APIView):
    @endpoint("get_entity")
    def get(self, actor: Actor, entity_id: UUID, query: Acting) -> EntityReply:
        """An entity with its memories and relations. A merged one's id leads to the one kept."""
        return profiles.get_entity(actor=act_as(actor, query.agent_id), entity_id=entity_id)


class UpsertEntityView(APIView):
    @endpoint("upsert_entity")
    def post(self, actor: Actor, body: NewEntity) -> EntityReply:
        """State an entity, or add attributes to the one of that name."""
        actor = act_as(actor, body.agent_id)
        entity_id = descriptions.upsert_entity(actor=actor, statement=body)
        return profiles.get_entity(actor=actor, entity_id=entity_id)


class UpsertRelationView(APIView):
    @endpoint("upsert_relation")
    def post(self, actor: Actor, body: NewRelation) -> RelationReply:
        """State a relation between two entities."""
        relation = descriptions.upsert_relation(actor=act_as(actor, body.agent_id), statement=body)
        return RelationReply.model_validate(relation)


class MergeView(APIView):
    @endpoint("merge_entity")
    def post(self, actor: Actor, entity_id: UUID, body: EntityMerge) -> EntityReply:
        """Make this entity a part of another, and return that one."""
        kept = merges.merge(actor=actor, entity_id=entity_id, into_id=body.into_id)
        return profiles.get_entity(actor=actor, entity_id=kept)


class SplitView(APIView):
    @endpoint("split_entity")
    def post(self, actor: Actor, entity_id: UUID, body: EntitySplit) -> EntityReply:
        """Make an alias or some memories an entity of their own, and answer with that one."""
        if body.name is not None:
            new = merges.split_name(actor=actor, entity_id=entity_id, name=body.name)
        else:
            ids = body.memory_ids or []
            new = merges.split_memories(actor=actor, entity_id=entity_id, memory_ids=ids)
        return profiles.get_entity(actor=actor, entity_id=new)


class GraphView(APIView):
    @endpoint("get_entity_graph")
    def get(self, actor: Actor, query: GraphQuery) -> Graph:
        """The most mentioned entities, and the relations among them."""
        wanted = query.model_dump(exclude=set(Acting.model_fields))
        return profiles.get_graph(actor=act_as(actor, query.agent_id), **wanted)


urlpatterns = [
    path("entities", EntitiesView.as_view()),
    path("entities/upsert", UpsertEntityView.as_view()),
    path("entities/<entity_id>", EntityView.as_view()),
    path("entities/<entity_id>/merge", MergeView.as_view()),
    path("entities/<entity_id>/split", SplitView.as_view()),
    path("relations/upsert", UpsertRelationView.as_view()),
    path("graph", GraphView.as_view()),
]

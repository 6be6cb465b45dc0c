"""What people have said of entities. All else is read from the memories again."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar
from uuid import UUID

from django.db.models import QuerySet

from core.errors import Invalid
from governance.screening import Screen, suspect_content, threats_in
from knowledge.entities.mentions import link_memories
from lifecycle.porting import records
from lifecycle.porting.entity_names import Namer, id_here
from lifecycle.porting.kinds.base import Kind, Row
from memory.models import Description, EntityRelation, Mention, Placement
from memory.writing.revising import Revision


class Aliases(Kind[Any, Placement]):
    """These come before the memories, whose names are then placed as they were."""

    name, model = "alias", Placement
    record: type[records.Alias] = records.Alias
    key: ClassVar[Sequence[str]] = ("name_id",)

    def rows(self) -> QuerySet[Placement]:
        return Placement.objects.filter(memory=None)

    def describe(self, row: Placement, named: Namer) -> Row:
        way = row.merged_into and named(row.merged_into)
        return {"name": named(row.name_id), "entity": named(row.entity_id), "merged_into": way}

    def key_of(self, record: records.Alias) -> tuple[Hashable, ...]:
        return (id_here(record.name),)

    def build(self, record: records.Alias) -> Placement:
        ids = {"name_id": id_here(record.name), "entity_id": id_here(record.entity)}
        return self.copy(
            record, **ids, merged_into=record.merged_into and id_here(record.merged_into)
        )

    def traces(self, record: records.Alias, row: Placement) -> list[UUID | str]:
        return [row.entity_id]


class Namesakes(Aliases):
    name, record = "namesake", records.Namesake
    key = ("name_id", "memory_id")
    refers_to = {"memory_id": "memory"}

    def rows(self) -> QuerySet[Placement]:
        return Placement.objects.exclude(memory=None)

    def key_of(self, record: Any) -> tuple[Hashable, ...]:
        return (id_here(record.name), record.memory_id)

    def store(self, pending: Revision, record: Any, row: Placement) -> None:
        row.save(force_insert=True)
        mentions = Mention.objects.filter(memory=record.memory_id, name_id=row.name_id)
        mentions.update(entity_id=row.entity_id)
        link_memories([record.memory_id])


class Descriptions(Kind[records.Description, Description]):
    name, record, model = "entity", records.Description, Description
    columns = {"withdrawn_by": "withdrawn_by_id"}
    refers_to = {"withdrawn_by": "rollback"}

    def describe(self, row: Description, named: Namer) -> Row:
        return {"entity": named(row.entity_id), "named": named(row.name_id)}

    def build(self, record: records.Description) -> Description:
        text = Screen("write").fields({"title": record.name, "metadata": record.attributes})
        if threats := threats_in(text):
            raise suspect_content(threats)
        if text["title"] != record.name:
            raise Invalid.field("name", "Holds a value that is masked when it is stored")
        ids = {"entity_id": id_here(record.entity), "name_id": id_here(record.named)}
        return self.copy(record, **ids, attributes=text["metadata"])


class Relations(Kind[records.Relation, EntityRelation]):
    name, record, model = "relation", records.Relation, EntityRelation
    columns = {"withdrawn_by": "withdrawn_by_id"}
    refers_to = {"evidence_id": "memory", "withdrawn_by": "rollback"}

    def rows(self) -> QuerySet[EntityRelation]:
        return EntityRelation.objects.filter(content_digest=None)

    def describe(self, row: EntityRelation, named: Namer) -> Row:
        return {
            "source": named(row.source_id),
            "source_named": named(row.source_name_id),
            "target": named(row.target_id),
            "target_named": named(row.target_name_id),
        }

    def build(self, record: records.Relation) -> EntityRelation:
        return self.copy(
            record,
            source_id=id_here(record.source),
            source_name_id=id_here(record.source_named),
            target_id=id_here(record.target),
            target_name_id=id_here(record.target_named),
        )

    def traces(self, record: records.Relation, row: EntityRelation) -> list[UUID | str]:
        return [row.id, row.source_id, row.target_id]

"""Mentions are kept only for what a memory says now, so its earlier versions are read again."""

from uuid import UUID

from django.db.models import F, QuerySet
from django.db.models.functions import JSONArray

from knowledge.entities.mentions import names_in
from memory.mentions.names import name_id
from memory.mentions.placements import Placements, current_id
from memory.mentions.stated_links import stated_ids
from memory.models import Mention, Version

_NAMING = (
    "content_digest",
    "metadata__speaker",
    "metadata__entities",
    "entity_links",
    "subject_entity_id",
)


def once_mentioning(entity_id: UUID) -> set[UUID]:
    """For erasure: the memories with a version that named the entity. It checks no right."""
    entity_id = current_id(entity_id)
    definitions = Mention.objects.filter(entity_id=entity_id, defines_alias=True)
    meant = {entity_id, *definitions.values_list("name_id", flat=True)}
    named = {(each.memory_id, id) for each in _reworded().iterator() for id in _ids_in(each)}
    placements = Placements({id for _, id in named}, {memory for memory, _ in named})
    return {memory for memory, id in named if placements.entity_id(id, memory) in meant}


def _reworded() -> QuerySet[Version]:
    """Most versions differ from their memory only in status or tags."""
    then, now = (JSONArray(*(F(path + name) for name in _NAMING)) for path in ("", "memory__"))
    return Version.objects.alias(names=then).exclude(names=now)


def _ids_in(version: Version) -> set[UUID]:
    # A short name beside its full one means only whom that does.
    found = names_in(version).names.values()
    names = [name for name in found if name.is_defined_alias or not name.stands_for]
    return {name_id(name.text) for name in names} | stated_ids(version)

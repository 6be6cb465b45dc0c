"""The settling step that keeps each memory's mentions and relations equal to what it says."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, TypeVar
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from core import jobs
from core.actor import Actor
from core.locks import lock_each
from governance.models import Visibility
from knowledge.entities.extraction import Extraction, extract
from memory.mentions import vocabulary
from memory.mentions.names import name_id
from memory.mentions.placements import Placements, hold_still
from memory.mentions.selectors import FRESH, is_standing, standing
from memory.mentions.stated_links import LINK_JOB, RELINK_JOB
from memory.models import EntityRelation, Memory, MemoryState, MemoryType, Mention, Status

ALIAS_JOB = "relink_alias_users"

_TOO_COMMON_FOR_AN_ALIAS = vocabulary.GIVEN_NAMES | vocabulary.TECHNOLOGIES
_MOST_DEFINITIONS = 200
_RELINKED_AT_ONCE = 50

Row = TypeVar("Row", Mention, EntityRelation)


def link_entities(actor: Actor, memories: Sequence[Memory]) -> None:
    link_memories([memory.id for memory in memories])


@jobs.handler(LINK_JOB)
@jobs.handler(RELINK_JOB, slow=True)
def relink(*, actor: Actor, ids: list[str]) -> None:
    link_memories([UUID(id) for id in ids])


@transaction.atomic
def link_memories(ids: Collection[UUID]) -> None:
    hold_still()
    # Not row locks, for which a memory's editors would have to wait.
    lock_each(f"mentions of {id}" for id in ids)
    # Read again, since a worker that was ahead may have seen newer words than the caller did.
    memories = Memory.objects.filter(id__in=ids, parent=None).order_by("id")
    read = {memory: names_in(memory) for memory in memories.defer("terms")}
    resolver = _Resolver(read)
    mentions: list[Mention] = []
    relations: list[EntityRelation] = []
    for memory, found in read.items():
        by_key = resolver.mentions(memory, found)
        mentions += by_key.values()
        relations += [
            _relation(memory, by_key[source], relation, by_key[target])
            for source, relation, target in found.relations
        ]
    _replace(Mention.objects.filter(memory__in=ids).exclude(name=None), mentions)
    extracted = EntityRelation.objects.filter(evidence__in=ids).exclude(content_digest=None)
    _replace(extracted, relations)

    relied_on = Mention.objects.filter(alias_from__in=ids).values_list("alias_from", flat=True)
    jobs.enqueue_each(ALIAS_JOB, [{"memory_id": str(id)} for id in relied_on.distinct()])


@jobs.handler(ALIAS_JOB, slow=True)
def relink_alias_users(*, actor: Actor, memory_id: str, after: str | None = None) -> None:
    """An alias holds no longer, and no wider, than the memory that defines it."""
    users = Mention.objects.filter(alias_from=UUID(memory_id)).order_by("memory_id")
    remaining = users.filter(memory__gt=after) if after else users
    ids = list(remaining.values_list("memory_id", flat=True)[:_RELINKED_AT_ONCE])
    with jobs.set_aside_on_error(RELINK_JOB, ids=list(map(str, ids))):
        link_memories(ids)
    if len(ids) == _RELINKED_AT_ONCE:
        jobs.enqueue(ALIAS_JOB, memory_id=memory_id, after=str(ids[-1]))


def names_in(memory: MemoryState) -> Extraction:
    if memory.memory_type == MemoryType.INSIGHT:
        # It has only its sources' names, cut short and set among the server's own words.
        return Extraction()
    speaker, listed = memory.metadata.get("speaker"), memory.metadata.get("entities")
    is_named = isinstance(speaker, str) and speaker.casefold() not in vocabulary.COMMON
    found = extract(
        memory.content,
        speaker=speaker if is_named else None,
        listed=[n for n in listed if isinstance(n, str)] if isinstance(listed, list) else [],
    )
    if memory.status == Status.PENDING and memory.predicate:
        # A candidate's wording has lost the "maybe" of its evidence.
        found.relations.clear()
    return found


class _Resolver:
    """Decides whom each name means. A person's decision comes before any rule."""

    def __init__(self, read: dict[Memory, Extraction]) -> None:
        self._ids = {key: name_id(n.text) for f in read.values() for key, n in f.names.items()}
        ids = list(self._ids.values())
        self._placements = Placements(ids, [memory.id for memory in read])
        self._in_use: dict[tuple[UUID, UUID, str | None], bool] = {}
        self._definitions = defaultdict(list)
        stored = Mention.objects.filter(FRESH, standing("memory"), defines_alias=True)
        usable = Q(memory__user_key=None) | Q(memory__user_key__in={m.user_key for m in read})
        others = stored.filter(usable, name_id__in=ids).exclude(memory__in=list(read))
        for mention in others.select_related("memory").order_by("id")[:_MOST_DEFINITIONS]:
            self._definitions[mention.name_id].append(mention)

    def mentions(self, memory: Memory, found: Extraction) -> dict[str, Mention]:
        mentions: dict[str, Mention] = {}
        # Full names first, since the others lean on them.
        for key, name in sorted(found.names.items(), key=lambda item: bool(item[1].stands_for)):
            mentions[key] = mention = Mention(
                memory=memory,
                name_id=self._ids[key],
                name=name.text,
                entity_type=name.type.value,
                content_digest=memory.content_digest,
                # There is always another Bob.
                defines_alias=name.is_defined_alias and key not in _TOO_COMMON_FOR_AN_ALIAS,
            )
            self._place(mention, mentions.get(name.stands_for or ""), name.is_defined_alias)
            if mention.defines_alias and is_standing(memory):
                self._definitions[mention.name_id].append(mention)
        return mentions

    def _place(self, mention: Mention, full: Mention | None, is_alias: bool) -> None:
        name = mention.name_id
        here = self._placements.decided(name, mention.memory_id)
        anywhere = self._placements.decided(name)
        # That "Priya" was merged with one Priya says nothing of a text that names another.
        if full and not is_alias and anywhere != name:
            anywhere = None
        if decided := here or anywhere:
            mention.entity_id = decided
        elif full:
            mention.entity_id = full.entity_id
        elif definition := self._definition_for(mention):
            mention.entity_id, mention.alias_from = definition.entity_id, definition.memory
            mention.entity_type = definition.entity_type
        else:
            mention.entity_id = name

    def _definition_for(self, mention: Mention) -> Mention | None:
        definitions = self._definitions[mention.name_id]
        usable = [each for each in definitions if _may_lean_on(mention.memory, each.memory)]
        if len({each.entity_id for each in usable}) != 1:
            return None
        asked = mention.name_id, usable[0].memory_id, mention.memory.fleet_id
        if asked not in self._in_use:
            self._in_use[asked] = _was_in_use(*asked)
        return None if self._in_use[asked] else usable[0]


def _was_in_use(name: UUID, before: UUID, fleet_id: str | None) -> bool:
    """To join two entities that both have a past is for a person."""
    in_fleet = Q(memory__fleet_id=None) | Q(memory__fleet_id=fleet_id)
    shared = Q(memory__visibility=Visibility.ORG) | Q(in_fleet, memory__visibility=Visibility.TEAM)
    earlier = Mention.objects.filter(entity_id=name, memory__lt=before, memory__user_key=None)
    return earlier.filter(shared, standing("memory")).exists()


def _may_lean_on(memory: Memory, definer: Memory) -> bool:
    """Only if all its readers may read the definition, which the link would give away."""
    if definer.id >= memory.id or definer.agent_trust < memory.agent_trust:
        return False
    if definer.user_key not in (None, memory.user_key):
        return False
    if definer.visibility == Visibility.ORG:
        return True
    if definer.visibility == Visibility.TEAM:
        return definer.fleet_id in (None, memory.fleet_id) and memory.visibility != Visibility.ORG
    return (memory.visibility, memory.agent_id) == (Visibility.AGENT, definer.agent_id)


def _relation(memory: Memory, source: Mention, relation: str, target: Mention) -> EntityRelation:
    return EntityRelation(
        evidence=memory,
        content_digest=memory.content_digest,
        source_id=source.entity_id,
        source_name_id=source.name_id,
        relation_type=relation,
        target_id=target.entity_id,
        target_name_id=target.name_id,
    )


def _replace(stored: QuerySet[Row], wanted: list[Row]) -> None:
    """Rows that say the same as before are left alone, and keep their ids."""
    fields = stored.model._meta.concrete_fields
    names = [field.attname for field in fields if field.name not in ("id", "created_at")]

    def said(row: Row) -> tuple[Any, ...]:
        return tuple(getattr(row, name) for name in names)

    old, new = {said(row): row.pk for row in stored}, {said(row): row for row in wanted}
    if gone := [old[each] for each in old.keys() - new.keys()]:
        stored.filter(pk__in=gone).delete()
    stored.bulk_create([row for each, row in new.items() if each not in old])

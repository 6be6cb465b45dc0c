"""What is derived is no more visible, and no more trusted, than any of its sources."""

from collections.abc import Collection, Mapping
from datetime import datetime
from operator import attrgetter
from uuid import UUID

from django.db.models import Q

from audit.changes.journal import Journal
from core.actor import Actor
from core.errors import Conflict, NotFound
from core.users import UNKNOWN
from governance.access import Governed
from governance.models import Visibility
from memory.models import Link, Memory, MemoryState, Relation
from memory.selectors import keep_from_erasure, readable_memories, whole_ids
from memory.writing.judging import WIDTH

SOURCES = "sources"
"""The cause of an effect that follows from what has befallen a thing's sources."""

_standing = attrgetter("visibility", "hold", "deleted_at", "withdrawn_by_id", "user_key")


def as_it_was(memory: Memory, at: datetime) -> MemoryState:
    return memory.versions.filter(replaced_at__gt=at).order_by("version").first() or memory


def access_sources(actor: Actor, ids: Collection[UUID]) -> list[Memory]:
    if not ids:
        return []
    wholes = whole_ids(ids)
    sources = list(readable_memories(actor).filter(id__in=wholes.values()))
    if len(wholes) < len(set(ids)) or len(sources) < len(set(wholes.values())):
        raise NotFound("derived_from: No such memory.")
    return sources


def as_they_are(pending: Journal, sources: Collection[Memory]) -> dict[UUID, Memory]:
    """They stay so until the commit: a change made meanwhile would miss what derives from them."""
    if not sources:
        return {}
    pending.go_alone()
    return Memory.objects.defer("terms").in_bulk(keep_from_erasure({each.id for each in sources}))


def require_unchanged(sources: Collection[Memory], now: Mapping[UUID, Memory]) -> None:
    for source in sources:
        if source.id not in now:
            raise NotFound("derived_from: No such memory.")
        if _standing(now[source.id]) != _standing(source):
            raise Conflict("derived_from: A source has just changed. Try again.")


def widest_visibility(derived: Governed, sources: Collection[Memory]) -> str:
    return min((_ceiling(derived, source) for source in sources), key=WIDTH.__getitem__)


def bound_by(memory: Memory, sources: Collection[Memory]) -> None:
    if sources:
        memory.user_key = one_user([memory, *sources])
        ceiling = widest_visibility(memory, sources)
        memory.visibility = min(memory.visibility, ceiling, key=WIDTH.__getitem__)
        memory.agent_trust = min(row.agent_trust for row in [memory, *sources])
        memory.source_fleets = source_fleets(memory, sources)


def one_user(memories: Collection[Memory]) -> UUID | None:
    """The end user of any of them. Two users' memories are never joined."""
    keys = [memory.user_key for memory in memories if memory.user_key]
    if len(set(keys)) > 1 or keys.count(UNKNOWN) > 1:
        raise Conflict("These memories belong to different end users.", code="USERS_JOINED")
    return next(iter(keys), None)


def source_fleets(memory: Memory, sources: Collection[Memory]) -> list[str]:
    """What the memory's are once it also derives from these."""
    fleets = set(memory.source_fleets)
    for source in sources:
        if source.visibility == Visibility.AGENT:
            fleets.update(source.source_fleets)
        elif source.visibility == Visibility.TEAM and source.fleet_id is not None:
            fleets.add(source.fleet_id)
    return sorted(fleets)


def trace_fleets(memory: Memory, source: Memory) -> None:
    """For a source that is added to a stored memory."""
    memory.source_fleets = source_fleets(memory, [source])
    whole = Memory.objects.filter(Q(id=memory.id) | Q(parent=memory))
    whole.update(source_fleets=memory.source_fleets)


def link_to_sources(memory: Memory, sources: Collection[Memory]) -> None:
    Link.objects.bulk_create(
        Link(source=memory, relation=Relation.DERIVED_FROM, target=source, agent_id=memory.agent_id)
        for source in sources
    )


def sources_of(memory: Memory) -> list[Memory]:
    derived = {"links_in__source": memory, "links_in__relation": Relation.DERIVED_FROM}
    return list(Memory.objects.filter(**derived))


def _ceiling(derived: Governed, source: Memory) -> str:
    of_another_fleet = source.fleet_id not in (None, derived.fleet_id)
    if source.hold or (source.visibility == Visibility.TEAM and of_another_fleet):
        return Visibility.AGENT
    return source.visibility

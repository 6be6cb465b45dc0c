"""Every read of memories starts here, from what the actor may see."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import IsNull

from core.actor import DELETED, Actor
from core.errors import NotFound
from core.sql import sql
from governance import access
from governance.models import Visibility
from memory.in_service import (
    PRESENT,
)
from memory.models import LINEAGE, Link, Memory, MemoryType, Recall, Ruling, Version


def conditions(actor: Actor) -> dict[str, Q]:
    """What a memory must also be, besides granted, by the name of what it must not be."""
    is_reviewer = actor.is_tenant_admin
    released = Q(hold__isnull=True) | Q(hold__by=actor.agent_id or "")
    return {
        "deleted": PRESENT,
        "withdrawn": Q(withdrawn_by=None),
        "held": Q() if is_reviewer else released,
        "derived_from_hidden": _within_reach(actor),
    }


def _within_reach(actor: Actor) -> Q:
    """What draws on another fleet is private, and its author's only while it reads that fleet."""
    if actor.agent is None or access.reads_all_fleets(actor):
        return Q()
    home = [actor.agent.fleet_id] if actor.agent.fleet_id else []
    return Q(source_fleets__contained_by=home) | ~Q(visibility=Visibility.AGENT)


def visible(actor: Actor, action: access.Action, *, include_deleted: bool = False) -> Q:
    required = conditions(actor)
    if action is access.Action.BROWSE and actor.agent is None:
        # A back end that searches for its users must not be handed what nobody has reviewed.
        required["held"] = Q(hold__isnull=True)
    # What was deleted stays readable only to those who could have deleted it.
    deleter = replace(actor, read_only=False)
    if include_deleted and access.grants(deleter, access.Action.DELETE):
        deleted = access.permitted(deleter, access.Action.DELETE)
        if actor.agent is not None and action is access.Action.BROWSE:
            # An insight is deleted when the words that it quotes are taken from their readers.
            deleted &= ~Q(memory_type=MemoryType.INSIGHT)
        required["deleted"] |= deleted
    return Q(access.permitted(actor, action), *filter(None, required.values()))


def names_one_of(column: str, memories: QuerySet[Memory]) -> Q:
    """A look-up for each row. Given `__in`, the planner may read all the memories to join them."""
    return Q(IsNull(Subquery(memories.filter(id=OuterRef(column)).values("id")[:1]), False))


def readable_memories(actor: Actor, *, include_deleted: bool = False) -> QuerySet[Memory]:
    """For look-ups by id. To find memories, use `matching_memories`."""
    return Memory.objects.filter(
        visible(actor, access.Action.READ, include_deleted=include_deleted)
    )


def access_memory(actor: Actor, memory_id: UUID) -> Memory:
    """How an id becomes a memory. Hidden and missing are the same error."""
    return _found(readable_memories(actor).filter(id=memory_id).first())


def whole_ids(ids: Collection[UUID]) -> dict[UUID, UUID]:
    """For each id that exists, itself or, if it is a chunk's, its parent's."""
    return dict(Memory.objects.filter(id__in=ids).values_list("id", Coalesce("parent_id", "id")))


def lock_memories(
    actor: Actor, ids: Collection[UUID], *, include_deleted: bool = False
) -> dict[UUID, Memory]:
    """Locks the readable memories among `ids`. A chunk's id leads to its parent."""
    if not ids:
        return {}
    wholes = whole_ids(ids)
    readable = readable_memories(actor, include_deleted=include_deleted)
    locking = readable.filter(id__in=wholes.values()).order_by("id").select_for_update(no_key=True)
    locked = {memory.id: memory for memory in locking}
    return {named: locked[whole] for named, whole in wholes.items() if whole in locked}


def keep_from_erasure(ids: Collection[UUID]) -> set[UUID]:
    """Those that still exist, and will until the commit. Call it before linking to them.

    A foreign key is checked only at the commit, when an erasure may be waiting for the audit chain.
    """
    held = "SELECT id FROM memory_memory WHERE id = ANY({ids}) ORDER BY id FOR KEY SHARE"
    return {id for (id,) in sql(held, ids=list(ids)).rows()} if ids else set()


def lock_memory(actor: Actor, memory_id: UUID, *, include_deleted: bool = False) -> Memory:
    return _found(lock_memories(actor, [memory_id], include_deleted=include_deleted).get(memory_id))


def _found(memory: Memory | None) -> Memory:
    if memory is None:
        raise NotFound("No such memory.")
    return memory


def earlier_versions(actor: Actor, memory: Memory) -> list[Version]:
    """Newest first. Sharing a memory does not share what it said while it was private."""
    return [
        version
        for version in memory.versions.order_by("-version")
        if access.allows(actor, access.Action.READ, memory.seen_as(version.visibility))
        and not (version.concealed and actor.agent is not None)
    ]


def visible_links(
    actor: Actor, ids: Collection[UUID], relations: Collection[str] = LINEAGE
) -> list[Link]:
    """Standing links from or to these memories, oldest first, if the actor may see both ends."""
    if not ids:
        return []
    touching = Q(source__in=ids) | Q(target__in=ids)
    standing = Link.objects.filter(touching, relation__in=relations, retracted_at=None)
    links = list(standing.order_by("id"))
    if not links:
        return []
    ends = {end for link in links for end in (link.source_id, link.target_id)}
    browsable = Memory.objects.filter(visible(actor, access.Action.BROWSE), id__in=ends - set(ids))
    seen = {*ids, *browsable.values_list("id", flat=True)}
    return [link for link in links if link.source_id in seen and link.target_id in seen]


def readable_rulings(actor: Actor, action: access.Action) -> QuerySet[Ruling]:
    """Those whose both memories the actor may see, newest first."""
    seen = Memory.objects.filter(visible(actor, action))
    both = [Exists(seen.filter(id=OuterRef(end))) for end in ("memory", "other")]
    return Ruling.objects.filter(*both).select_related("memory", "other").order_by("-id")


def recall_log(
    actor: Actor,
    *,
    memory_id: UUID | None = None,
    agent_id: str | None = None,
    since: datetime | None = None,
) -> QuerySet[Recall]:
    actor.require_tenant_admin()
    wanted = {"agent_id": agent_id, "created_at__gte": since}
    entries = Recall.objects.filter(**{name: value for name, value in wanted.items() if value})
    if memory_id is not None:
        entries = entries.filter(memory_ids__overlap=list(whole_ids([memory_id]).values()))
    return entries.order_by("-id")


@dataclass
class Tally:
    by_type: Counter[str]
    by_agent: Counter[str]
    by_status: Counter[str]
    deleted: int = 0


def tally(memories: QuerySet[Memory]) -> Tally:
    result = Tally(Counter(), Counter(), Counter())
    groups = memories.values_list("memory_type", "agent_id", "status").annotate(
        present=Count("id", filter=PRESENT), everything=Count("id")
    )
    for memory_type, agent_id, status, present, everything in groups:
        result.deleted += everything - present
        if present:
            result.by_type[memory_type] += present
            result.by_agent[agent_id.removesuffix(DELETED)] += present
            result.by_status[status] += present
    return result


def list_rulings(*, actor: Actor, memory_id: UUID | None = None) -> QuerySet[Ruling]:
    """Newest first, with those that have ended."""
    if memory_id is None:
        return readable_rulings(actor, access.Action.BROWSE)
    memory = access_memory(actor, memory_id)
    found = actor.agent is not None or access.allows(actor, access.Action.BROWSE, memory)
    readable = readable_rulings(actor, access.Action.BROWSE if found else access.Action.READ)
    return readable.filter(Q(memory=memory.whole_id) | Q(other=memory.whole_id))

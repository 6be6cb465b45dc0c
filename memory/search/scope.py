"""Which memories a search may return. All of it applies before any cut."""

import functools
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from core.actor import Actor
from core.sql import Sql, condition, sql
from governance import access
from governance.models import Visibility
from memory.filters import CommonFilter, MemoryFilter
from memory.indexing.keywords import EVERYONE
from memory.models import Link, Memory, MemoryType, Relation, Status, TermCount, Version
from memory.search.request import SearchRequest
from memory.selectors import visible

_NARROWING = {*CommonFilter.model_fields, "fleet_ids", "memory_type_filter", "status_filter"} - {
    "user_id"
}
_NARROWING |= {"valid_at", "known_at"}


@dataclass(frozen=True, eq=False)
class Scope:
    q: Q
    """Whole memories and chunks alike."""
    memories: Sql
    """The same, for raw statements."""
    counted: Q
    """The memories whose words the reader's statistics count."""
    term_counts: Sql
    """The same, over `TermCount`."""
    owners: tuple[object, ...]
    """Whose term counts are the reader's: see `TermCount.of`."""
    is_filtered: bool
    yields: bool
    """Outdated memories are in scope, but only so that they can lead to their successors."""
    versions: QuerySet[Version] | None
    """With `known_at`: how the memories that have changed since then stood."""
    moment: datetime | None = None
    """The time that is asked about, if it is not now."""

    @property
    def passages(self) -> Sql:
        """Less the long memories, which their chunks stand for."""
        return sql("{memories} AND child_count = 0", memories=self.memories)

    @functools.cached_property
    def current(self) -> "Scope":
        """Less those that are in scope only to yield."""
        if not self.yields:
            return self
        return replace(
            self,
            q=self.q & ~Q(status=Status.OUTDATED),
            memories=sql("{memories} AND status <> 'outdated'", memories=self.memories),
            yields=False,
        )


def scope_of(actor: Actor, request: SearchRequest) -> Scope:
    if _NARROWING.isdisjoint(request.model_fields_set) and not request.among():
        return _unfiltered(actor.as_reader())
    return _build(actor, request)


def whole_tenant(actor: Actor) -> Scope:
    """Every memory, whoever may read it: for an administrator who asks what an agent is denied."""
    actor.require_tenant_admin()
    everything = Sql("true")
    return Scope(
        Q(), everything, Q(), everything, EVERYONE, is_filtered=False, yields=False, versions=None
    )


@functools.lru_cache(maxsize=4096)
def _unfiltered(reader: Actor) -> Scope:
    """Compiling costs as much as running. The key holds all of the reader's rights."""
    return _build(reader, SearchRequest(query="any"))


def _build(actor: Actor, request: SearchRequest) -> Scope:
    filters = MemoryFilter.model_construct(
        **{name: getattr(request, name) for name in CommonFilter.model_fields},
        memory_type=request.memory_type_filter,
        status=request.status_filter,
    )
    origin = filters.on_origin(actor) & _in_fleets(actor, request.fleet_ids) & request.among()
    state = filters.on_state()
    is_filtered = bool(origin or state or request.valid_at or request.known_at)

    yields = not (request.status_filter or request.valid_at or request.known_at)
    if request.valid_at is not None:
        state &= _true_at(request.valid_at)
        origin &= ~_undated_successor_after(request.valid_at)
    if request.status_filter is None:
        state &= ~Q(status=Status.ARCHIVED)
        if not yields:
            # One that was true at the time asked about is not outdated for this question.
            superseded_later = Q(ts_valid_end__gt=request.valid_at) if request.valid_at else Q()
            state &= ~Q(status=Status.OUTDATED) | superseded_later

    readable = access.permitted(actor, access.Action.BROWSE)
    users, versions = access.users(actor, access.Action.BROWSE), None
    if (known_at := request.known_at) is not None:
        versions = _versions_at(known_at, readable).filter(state)
        changed_since = Exists(versions.filter(memory=Coalesce(OuterRef("parent"), OuterRef("id"))))
        state = (Q(updated_at__lte=known_at) & state) | Q(changed_since)

    q = visible(actor, access.Action.BROWSE) & origin & state
    granted = access.granted(actor, access.Action.BROWSE)
    # One that waits for review counts as private to whoever it is held for.
    counted = granted & Q(hold__isnull=True)
    counted |= Q(hold__by=actor.agent_id) if actor.agent else Q()
    return Scope(
        q=q,
        memories=condition(Memory, q),
        counted=counted & (Q() if users.all_but else users.condition()),
        term_counts=condition(TermCount, granted),
        owners=EVERYONE if users.all_but else users.keys,
        is_filtered=is_filtered,
        yields=yields,
        versions=versions,
        moment=min(filter(None, [request.valid_at, request.known_at]), default=None),
    )


def _in_fleets(actor: Actor, fleet_ids: list[str] | None) -> Q:
    if not fleet_ids:
        return Q()
    for fleet_id in fleet_ids:
        access.require_fleet_readable(actor, fleet_id)
    return Q(fleet_id__in=fleet_ids) | Q(fleet_id=None) | Q(visibility=Visibility.ORG)


def _true_at(moment: datetime) -> Q:
    begun = Q(ts_valid_start=None) | Q(ts_valid_start__lte=moment)
    # That something happened stays true after it is over.
    happened = Q(memory_type=MemoryType.EPISODE)
    return begun & (Q(ts_valid_end=None) | Q(ts_valid_end__gt=moment) | happened)


def _undated_successor_after(moment: datetime) -> Q:
    """An undated memory has always been true, unless it replaced one that was true until later."""
    replaced = Link.objects.filter(
        source=Coalesce(OuterRef("parent"), OuterRef("id")),
        relation=Relation.SUPERSEDES,
        retracted_at=None,
    )
    return Q(ts_valid_start=None, created_at__gt=moment) & Q(Exists(replaced))


def _versions_at(moment: datetime, readable: Q) -> QuerySet[Version]:
    """The reader needs the right to the memory as it was, besides the right to it as it is."""
    owner: dict[str, Any] = {
        name: F(f"memory__{name}") for name in ("fleet_id", "agent_id", "user_key")
    }
    current_then = Q(
        updated_at__lte=moment, replaced_at__gt=moment, deleted_at=None, concealed=False
    )
    return Version.objects.alias(**owner).filter(current_then, readable)

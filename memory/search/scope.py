"""Which memories a search may return. All of it applies before any cut."""

from dataclasses import dataclass

from django.db.models import Q

from core.actor import Actor
from core.sql import Condition, condition
from governance import access
from governance.models import Visibility
from memory.filters import CommonFilter, MemoryFilter
from memory.models import Memory, Status, TermCount
from memory.search.request import SearchRequest
from memory.selectors import visible

_RETIRED = (Status.OUTDATED, Status.ARCHIVED)


@dataclass(frozen=True)
class Scope:
    memories: Condition
    term_counts: Condition
    is_filtered: bool


def scope_of(actor: Actor, request: SearchRequest) -> Scope:
    filters = MemoryFilter.model_construct(
        **{name: getattr(request, name) for name in CommonFilter.model_fields},
        memory_type=request.memory_type_filter,
        status=request.status_filter,
    )
    narrowing = filters.condition(actor)
    if request.fleet_ids:
        for fleet_id in request.fleet_ids:
            access.require_fleet_readable(actor, fleet_id)
        narrowing &= (
            Q(fleet_id__in=request.fleet_ids) | Q(fleet_id=None) | Q(visibility=Visibility.ORG)
        )
    if request.valid_at is not None:
        narrowing &= Q(ts_valid_start=None) | Q(ts_valid_start__lte=request.valid_at)

    searchable = visible(actor, access.Action.BROWSE) & Q(child_count=0)
    if request.status_filter is None:
        searchable &= ~Q(status__in=_RETIRED)
    return Scope(
        memories=condition(Memory, searchable & narrowing),
        term_counts=condition(TermCount, access.permitted(actor, access.Action.BROWSE)),
        is_filtered=bool(narrowing),
    )

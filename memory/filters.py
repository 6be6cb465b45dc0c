"""One filter for list, count, search and delete, so that they always agree."""

import json
from typing import Annotated, Any
from uuid import UUID

from django.db.models import Q, QuerySet
from pydantic import AfterValidator, BeforeValidator, Field

from core.actor import Actor
from core.errors import Invalid
from core.schema import ForUser, JsonObject, Label, Moment, Name, Text, user_id_in
from core.users import User, is_masked, without_user
from governance import access
from governance.models import Visibility
from governance.screening import Screen, strings_in
from memory.json_filters import JsonFilter
from memory.masked.digests import digests_of
from memory.masked.finding import holding, users_named
from memory.models import SERVER_METADATA, Memory, MemoryType, Status
from memory.selectors import visible

_LOOKUPS = {
    "written_by": "agent_id__named",
    "weight_min": "weight__gte",
    "weight_max": "weight__lte",
    "created_after": "created_at__gt",
    "created_before": "created_at__lt",
}


def _comma_separated(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


def _json_text(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except RecursionError:
        raise ValueError("Nested too deeply") from None


def _sound(wanted: dict[str, Any]) -> dict[str, Any]:
    if "user_id" in JsonFilter(wanted).keys_under_operators:
        raise ValueError(
            "user_id is a boundary, and takes no operator. Give one id, at the filter's top level"
        )
    return wanted


MemoryTypes = Annotated[list[MemoryType], Field(max_length=100)]
Weight = Annotated[float, Field(ge=0, le=1)]
MetadataFilter = Annotated[
    JsonObject, Field(max_length=50), AfterValidator(_sound), BeforeValidator(_json_text)
]


class CommonFilter(ForUser):
    written_by: Name | None = None
    visibility: Visibility | None = None
    exclude_memory_types: Annotated[MemoryTypes, BeforeValidator(_comma_separated)] = []
    run_id: Label | None = None
    source_uri: Annotated[str, Text(2000)] | None = None
    parent_id: UUID | None = None
    """Only the chunks of this memory."""
    weight_min: Weight | None = None
    weight_max: Weight | None = None
    created_after: Moment | None = None
    created_before: Moment | None = None
    metadata_filter: MetadataFilter | None = None
    """Metadata keys with a value each, or with operators: eq, ne, gt, gte, lt, lte, in, nin,
    contains, icontains, exists. `and`, `or` and `not` take lists of such filters."""


class MemoryFilter(CommonFilter):
    fleet_id: Name | None = None
    memory_type: MemoryType | None = None
    status: Status | None = None
    workspace: Label | None = None
    masked_value: Annotated[str, Text(200)] | None = None
    """For the tenant alone: the memories in which this value was masked."""

    def narrows(self) -> bool:
        return bool(self.user_ids() or self.masked_value or self._conditions(_FIXED | _CHANGING))

    def rests_on_unknown_keys(self, actor: Actor) -> bool:
        """Whether all that it asks is about metadata keys that no memory has."""
        if self.model_copy(update={"metadata_filter": None}).narrows() or self.user_ids():
            return False
        seen = matching_memories(actor, MemoryFilter())
        return not seen.filter(self._on_metadata().has_a_key("metadata")).exists()

    def condition(self, actor: Actor) -> Q:
        return self.on_origin(actor) & self.on_state()

    def on_origin(self, actor: Actor) -> Q:
        """The part about what never changes."""
        if self.fleet_id is not None:
            access.require_fleet_readable(actor, self.fleet_id)
        if self.metadata_filter:
            # Deleted ones count, so that a delete can be sent again.
            seen = matching_memories(actor, MemoryFilter(), include_deleted=True)
            self._on_metadata().require_known_operators("metadata_filter", seen, "metadata")
        # An agent that asks for its own does not mean those of a deleted namesake.
        is_own = self.written_by is not None and self.written_by == actor.agent_id
        own: dict[str, Any] = {"agent_id": self.written_by} if is_own else {}
        if user_id := user_id_in(self.metadata_filter):
            own["user_key"] = User.named(user_id).key
        fixed = self._conditions(_FIXED - {"written_by"} if is_own else _FIXED)
        if self.masked_value is not None:
            actor.require_tenant_admin(even_for_a_user=True)
            fixed.append(holding(digests_of(self.masked_value), users_named(self.masked_value)))
        return Q(*fixed, **own)

    def on_state(self) -> Q:
        """The part that applies to a `Version` as well."""
        return Q(*self._conditions(_CHANGING))

    def _on_metadata(self) -> JsonFilter:
        wanted = self.metadata_filter or {}
        return JsonFilter(without_user(wanted) if user_id_in(wanted) else wanted)

    def _conditions(self, names: set[str]) -> list[Any]:
        conditions: list[Any] = []
        for name in sorted(names):
            value = getattr(self, name)
            if value is None or value == []:
                continue
            if name == "metadata_filter":
                _check_matchable(wanted := self._on_metadata())
                conditions += wanted.on("metadata")
            elif name == "exclude_memory_types":
                conditions.append(~Q(memory_type__in=value))
            elif name == "source_uri":
                conditions.append(("source_uri__in", [value, Screen("read").address(value)]))
            elif name in ("run_id", "workspace"):
                conditions.append((f"{name}__in", Screen("read").spellings(value)))
            else:
                conditions.append((_LOOKUPS.get(name, name), value))
        return conditions


_FIXED = {"written_by", "fleet_id", "run_id", "workspace", "parent_id"}
_FIXED |= {"created_after", "created_before"}
_CHANGING = MemoryFilter.model_fields.keys() - _FIXED - {"user_id", "masked_value"}


def matching_memories(
    actor: Actor, filters: MemoryFilter, *, include_deleted: bool = False
) -> QuerySet[Memory]:
    seen = visible(actor, access.Action.BROWSE, include_deleted=include_deleted)
    return Memory.objects.filter(seen, filters.condition(actor))


def _check_matchable(wanted: JsonFilter) -> None:
    """An empty answer would be taken to mean that there is no such memory, or no longer."""
    sources = [sample.get("source") for sample in wanted.samples]
    if wanted.keys & SERVER_METADATA or "auto_chunk" in strings_in(sources):
        raise Invalid.field(
            "metadata_filter",
            "Metadata that the server adds cannot be filtered on. For chunks, use parent_id",
        )
    wanted.require_unmasked("metadata_filter")
    if any(is_masked(sample.get("user_id")) for sample in wanted.samples):
        raise Invalid.field("metadata_filter", "Holds a value that is masked when it is stored")

"""One filter for list, count, search and delete, so that they always agree."""

import json
from typing import Annotated, Any
from uuid import UUID

from django.db.models import F, Func, JSONField, Q, Value
from django.db.models.functions import Cast
from django.db.models.lookups import Exact
from pydantic import BeforeValidator, Field

from core.actor import Actor
from core.schema import Input, JsonObject, Label, Moment, Name
from governance import access
from governance.models import Visibility
from memory.models import MemoryType, Status
from memory.redacting import redact_label

_LOOKUPS = {
    "written_by": "agent_id",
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


Weight = Annotated[float, Field(ge=0, le=1)]
MetadataFilter = Annotated[JsonObject, Field(max_length=50), BeforeValidator(_json_text)]


class CommonFilter(Input):
    written_by: Name | None = None
    visibility: Visibility | None = None
    exclude_memory_types: Annotated[list[MemoryType], BeforeValidator(_comma_separated)] = []
    run_id: Label | None = None
    parent_id: UUID | None = None
    """Only the chunks of this memory."""
    weight_min: Weight | None = None
    weight_max: Weight | None = None
    created_after: Moment | None = None
    created_before: Moment | None = None
    metadata_filter: MetadataFilter | None = None
    """Top-level metadata keys with the exact JSON values that they must have."""


class MemoryFilter(CommonFilter):
    fleet_id: Name | None = None
    memory_type: MemoryType | None = None
    status: Status | None = None
    workspace: Label | None = None

    def narrows(self) -> bool:
        return bool(self._conditions())

    def condition(self, actor: Actor) -> Q:
        if self.fleet_id is not None:
            access.require_fleet_readable(actor, self.fleet_id)
        return Q(*self._conditions())

    def _conditions(self) -> list[Any]:
        conditions: list[Any] = []
        for name in MemoryFilter.model_fields:
            value = getattr(self, name)
            if value is None or value == []:
                continue
            if name == "metadata_filter":
                conditions += [_metadata_equals(*entry) for entry in value.items()]
            elif name == "exclude_memory_types":
                conditions.append(~Q(memory_type__in=value))
            elif name in ("run_id", "workspace"):
                conditions.append((name, redact_label(value)))
            else:
                conditions.append((_LOOKUPS.get(name, name), value))
        return conditions


def _metadata_equals(key: str, value: Any) -> "Exact[Any]":
    # Not `metadata__contains`, by which {"tags": []} would match every list of tags.
    stored = Func(
        F("metadata"), Value(key), function="jsonb_extract_path", output_field=JSONField()
    )
    return Exact(stored, Cast(Value(json.dumps(value)), JSONField()))

"""Building blocks for what callers send. Whatever passes these, PostgreSQL can store."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Self, TypeVar

from annotated_types import GroupedMetadata
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    computed_field,
    field_validator,
    model_validator,
)

from core.actor import DELETED
from core.errors import Invalid
from core.tenancy import current_tenant
from core.users import is_masked

Model = TypeVar("Model", bound=BaseModel)

MAX_JSON_BYTES = 32_768
MAX_JSON_DEPTH = 16

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NOT_IN_NAMES = re.compile(r"[\x00-\x1f\x7f-\x9f/]|^\s|\s$")


def storable(value: Any) -> Any:
    if isinstance(value, str) and (found := _UNSTORABLE.search(value)):
        raise ValueError(f"Text cannot hold the character U+{ord(found[0]):04X}")
    return value


def _not_blank(value: str) -> str:
    if value.isspace():
        raise ValueError("Text cannot be blank")
    return value


def _name(value: str) -> str:
    if _NOT_IN_NAMES.search(value):
        raise ValueError("A name cannot hold '/' or control characters, or start or end in a space")
    if value in (".", ".."):
        raise ValueError("A name cannot be '.' or '..', which no URL could hold")
    return value


def _user_id(value: str) -> str:
    if _NOT_IN_NAMES.search(value.replace("/", "_")):
        raise ValueError("A user's id cannot hold control characters, or start or end in a space")
    if is_masked(value):
        raise ValueError("This is a masked value. Give the user's own id, or a reply's user_id")
    return value


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _local_moment(value: Any) -> datetime:
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        return moment.astimezone(UTC).astimezone(moment.tzinfo)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("Expected an ISO 8601 time such as 2026-03-10T09:30:00Z") from None


def _moment(value: Any) -> datetime:
    return _local_moment(value).astimezone(UTC)


def _check_json(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if depth > MAX_JSON_DEPTH:
            raise ValueError(f"Nested more than {MAX_JSON_DEPTH} levels deep")
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_json(inner, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("Numbers must be finite")
    else:
        storable(value)


def json_object(value: dict[str, Any], *, max_bytes: int = MAX_JSON_BYTES) -> dict[str, Any]:
    # Size first, since it is far quicker to find. What is too deep to measure is refused below.
    with suppress(RecursionError):
        if len(json.dumps(value, ensure_ascii=False).encode(errors="replace")) > max_bytes:
            raise ValueError(f"Larger than {max_bytes:,} bytes of JSON")
    _check_json(value, depth=1)
    return value


@dataclass(frozen=True)
class Text(GroupedMetadata):
    """Annotates a `str` as storable text that is neither blank nor too long."""

    max_length: int

    def __iter__(self) -> Iterator[object]:
        yield StringConstraints(min_length=1, max_length=self.max_length)
        yield AfterValidator(_not_blank)
        yield BeforeValidator(storable)


Label = Annotated[str, Text(200)]
Name = Annotated[str, Text(200), AfterValidator(_name)]
UserId = Annotated[str, Text(320), AfterValidator(_user_id), BeforeValidator(_number_as_text)]
Moment = Annotated[datetime, BeforeValidator(_moment)]
LocalMoment = Annotated[datetime, BeforeValidator(_local_moment)]
"""It keeps its offset, which says whose day it is. Store it in UTC."""
JsonObject = Annotated[dict[str, Any], AfterValidator(json_object)]
# abs() turns -0.0, which jsonb cannot hold, into 0.0.
Fraction = Annotated[float, Field(strict=True, ge=0, le=1), AfterValidator(abs)]


def few_entries(most: int) -> Any:
    """For an object, whose length pydantic checks only after it has described each wrong entry."""

    def check(value: Any) -> Any:
        if isinstance(value, dict) and len(value) > most:
            raise ValueError(f"It takes at most {most} entries")
        return value

    return BeforeValidator(check)


class Input(BaseModel):
    """An unknown field is refused, so that a misspelt filter can never widen a request."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class TenantInput(Input):
    tenant_id: Name | None = None
    """Needed with the operator's key. With any other key it must be the key's own tenant."""


class Output(BaseModel):
    model_config = ConfigDict(
        from_attributes=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )

    @field_validator("agent_id", check_fields=False)
    @classmethod
    def _as_it_was_known(cls, agent_id: str | None) -> str | None:
        return agent_id and agent_id.removesuffix(DELETED)


class TenantOutput(Output):
    """Rows do not name their tenant, since their schema does."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tenant_id(self) -> str:
        return str(current_tenant().slug)


def validated(model: type[Model], fields: dict[str, Any], place: str = "body") -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise Invalid.from_validation(error, place) from None


_USER_ID = TypeAdapter[str](UserId)


def user_id_in(metadata: Mapping[str, Any] | None) -> str | None:
    """`metadata.user_id`, unless it is masked: a caller may send back what it has read."""
    value = (metadata or {}).get("user_id")
    if value is None or is_masked(value):
        return None
    try:
        return _USER_ID.validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise ValueError(f"The user_id in the metadata is no id. {reason}") from None


class ForUser(Input):
    """A door holds the request to the user that this names, before any service sees it."""

    user_id: UserId | None = None
    """The end user that this is for. It then reaches no other user's memories."""

    def user_ids(self) -> list[str]:
        within = (getattr(self, name, None) for name in ("metadata", "metadata_filter"))
        return list(filter(None, [self.user_id, *map(user_id_in, within)]))

    @model_validator(mode="after")
    def _has_sound_ids(self) -> Self:
        self.user_ids()
        return self

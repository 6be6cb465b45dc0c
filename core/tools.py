"""Turns a typed function into an MCP tool. The protocol itself is in `fleetlore/mcp/`."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_type_hints

from pydantic import BaseModel, model_validator

from core.actor import Actor
from core.schema import Input, Model, Name, validated
from core.tool_arguments import as_meant


@dataclass(frozen=True)
class Call:
    actor: Actor
    fleet_id: Name | None
    """The fleet to read if the arguments name none. The actor's rights still apply."""


class Arguments(Input):
    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: dict[str, Any]) -> dict[str, Any]:
        return as_meant(given, cls)

    def into(self, model: type[Model], *used_up: str, **implied: Any) -> Model:
        """What one operation takes. An argument that it has no use for is an error."""
        given = self.model_dump(exclude={"op", *used_up}, exclude_defaults=True)
        return validated(model, {k: v for k, v in implied.items() if v is not None} | given)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    result: Any
    run: Callable[[Call, Any], BaseModel]
    effect: Literal["reads", "adds", "destroys"]
    rate: Callable[[Mapping[str, Any]], str]
    """Which of the plan's rates a call with these arguments counts against."""
    shown: Callable[[Any], str | dict[str, Any]]
    """A result as a model reads it: text, or else JSON. Programs get the whole of it besides."""


def without_nulls(result: BaseModel) -> dict[str, Any]:
    """A null within a caller's own JSON, such as metadata, is data and stays."""
    return result.model_dump(mode="json", exclude_none=True)


def tool(
    effect: Literal["reads", "adds", "destroys"],
    rate: str | Callable[[Mapping[str, Any]], str],
    shown: Callable[[Any], str | dict[str, Any]] = without_nulls,
) -> Callable[[Callable[[Call, Any], BaseModel]], Tool]:
    """The function's name and docstring are the tool's, and are what a model reads."""

    def decorate(run: Callable[[Call, Any], BaseModel]) -> Tool:
        hints = get_type_hints(run)
        return Tool(
            name=run.__name__,
            description=" ".join(str(inspect.getdoc(run)).split()),
            arguments=hints["given"],
            result=hints["return"],
            run=run,
            effect=effect,
            rate=rate if callable(rate) else lambda _: rate,
            shown=shown,
        )

    return decorate

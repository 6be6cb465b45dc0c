"""Turns a typed function into an MCP tool. The protocol itself is in `fleetlore/mcp/`."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_type_hints

from pydantic import BaseModel, model_validator

from core.actor import Actor
from core.schema import Input, Model, Name, validated


@dataclass(frozen=True)
class Call:
    actor: Actor
    fleet_id: Name | None
    """The fleet to read if the arguments name none. The actor's rights still apply."""


def without_nulls(given: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Models fill in null for what they do not mean to say."""
    return {k: v for k, v in given.items() if v is not None or k not in model.model_fields}


class Arguments(Input):
    @model_validator(mode="before")
    @classmethod
    def _null_is_left_out(cls, given: dict[str, Any]) -> dict[str, Any]:
        return without_nulls(given, cls)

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


def tool(
    effect: Literal["reads", "adds", "destroys"], rate: str | Callable[[Mapping[str, Any]], str]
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
        )

    return decorate

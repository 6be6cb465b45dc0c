"""A tool as clients list it: plain schemas, with no references, which some cannot follow."""

from typing import Any

from mcp import types
from pydantic import TypeAdapter

from core.tools import Tool

# A model would pay for these on every turn, and an error names a limit when one is met.
_LEFT_OUT = {"title", "$defs", "minLength", "maxLength"}
_LEFT_OUT_OF_RESULTS = _LEFT_OUT | {"description", "default", "format", "required", "enum"}


def describe(tool: Tool) -> types.Tool:
    arguments = tool.arguments.model_json_schema()
    result = TypeAdapter(tool.result).json_schema(mode="serialization")
    changes = {} if tool.effect == "reads" else {"destructive_hint": tool.effect == "destroys"}
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=_plain(arguments, arguments.get("$defs", {}), _LEFT_OUT),
        output_schema={"type": "object"}
        | _plain(result, result.get("$defs", {}), _LEFT_OUT_OF_RESULTS),
        annotations=types.ToolAnnotations.model_validate(
            {"read_only_hint": not changes, "open_world_hint": False} | changes
        ),
    )


def _plain(schema: Any, named: dict[str, Any], left_out: set[str]) -> Any:
    if isinstance(schema, list):
        return [_plain(each, named, left_out) for each in schema]
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if schema.get("default", ...) is None and left_out is _LEFT_OUT:
        del schema["default"]
        choices = [choice for choice in schema.pop("anyOf") if choice != {"type": "null"}]
        schema = (choices[0] if len(choices) == 1 else {"anyOf": choices}) | schema
    if "$ref" in schema:
        schema = named[schema.pop("$ref").rpartition("/")[2]] | schema
    return {
        key: {name: _plain(each, named, left_out) for name, each in value.items()}
        if key == "properties"
        else _plain(value, named, left_out)
        for key, value in schema.items()
        if key not in left_out
    }

"""Reads a tool's arguments as the model meant them."""

import functools
import json
from typing import Any

from pydantic import BaseModel

_Schema = dict[str, Any]
_PYTHONS_WORDS = {"True": "true", "False": "false", "None": "null"}


def as_meant(given: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Many clients send each argument as a string, and models fill in null for what they do not
    mean to say. A string is decoded only where the schema has no place for text."""
    schema = _schema_of(model)
    decoded = _decoded(given, schema, schema.get("$defs", {}))
    return {k: v for k, v in decoded.items() if v is not None or k not in model.model_fields}


@functools.cache
def _schema_of(model: type[BaseModel]) -> _Schema:
    return model.model_json_schema()


def _decoded(value: Any, schema: _Schema, named: dict[str, _Schema]) -> Any:
    by_type = {choice.get("type"): choice for choice in _choices(schema, named)}
    # A choice with no type takes anything, text too.
    if isinstance(value, str) and by_type.keys().isdisjoint({"string", None}):
        value = _from_json(value)
    if isinstance(value, list) and (item := by_type.get("array", {}).get("items")):
        return [_decoded(each, item, named) for each in value]
    if isinstance(value, dict) and (fields := by_type.get("object", {}).get("properties")):
        return {name: _decoded(each, fields.get(name, {}), named) for name, each in value.items()}
    return value


def _choices(schema: _Schema, named: dict[str, _Schema]) -> list[_Schema]:
    if "$ref" in schema:
        return _choices(named[schema["$ref"].rpartition("/")[2]], named)
    if "anyOf" in schema:
        return [choice for each in schema["anyOf"] for choice in _choices(each, named)]
    return [schema]


def _from_json(text: str) -> Any:
    try:
        return json.loads(_PYTHONS_WORDS.get(text, text))
    except (ValueError, RecursionError):
        return text  # Validation then says what the argument takes.

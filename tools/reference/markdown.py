"""The pieces that the pages are made of."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Schema = Mapping[str, Any]


def line(text: str | None) -> str:
    return " ".join((text or "").split())


def code(value: object) -> str:
    return f"`{value if isinstance(value, str) and value else json.dumps(value)}`"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(line(cell) for cell in row) for row in [header, *rows]]
    head, *body = (f"| {each} |" for each in lines)
    return "\n".join([head, "|---" * len(header) + "|", *body])


def blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, (part.strip() for part in parts)))


def resolved(schema: Schema, named: Schema) -> Schema:
    if "$ref" not in schema:
        return schema
    return {**named[schema["$ref"].rpartition("/")[2]], **schema}


def takes(schema: Schema, named: Schema) -> str:
    """A JSON Schema in a few words."""
    schema = resolved(schema, named)
    if choices := schema.get("anyOf"):
        words = (takes(each, named) for each in choices if each.get("type") != "null")
        return " or ".join(dict.fromkeys(words))
    if values := schema.get("enum", [schema["const"]] if "const" in schema else []):
        return ", ".join(map(code, values))
    kind = schema.get("type", "any")
    if kind in ("integer", "number") and "minimum" in schema:
        most = schema.get("maximum", float("inf"))
        return f"{schema['minimum']:g} " + (f"to {most:,g}" if most < 10**6 else "or more")
    if kind == "array":
        return f"list of {takes(schema.get('items', {}), named)}"
    words_for = {"date-time": "time", "uuid": "id", "string": "text", "boolean": "true or false"}
    return str(words_for.get(schema.get("format", kind), kind))

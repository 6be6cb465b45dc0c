from collections.abc import Iterator

from tenants.settings import tree
from tools.reference.markdown import Schema, blocks, code, resolved, table, takes

_INTRO = """
# Tenant settings

Each tenant has its own. Change them under **Policies** in the console, or with `PUT /settings`,
where each dot in a name is a level of the JSON: see [Policies](../governance.md#change-a-setting).
"""


def page() -> str:
    whole = tree().model_json_schema()
    named, sections = whole["$defs"], []
    for name, schema in sorted(whole["properties"].items()):
        if name != "tenant_id":
            header = ["Setting", "Default", "Takes", "Effect"]
            sections += [f"## {name}", table(header, _rows(name, schema, named))]
    return blocks(_INTRO, *sections)


def _rows(path: str, schema: Schema, named: Schema) -> Iterator[list[str]]:
    if fields := resolved(schema, named).get("properties"):
        for name, field in fields.items():
            yield from _rows(f"{path}.{name}", field, named)
    else:
        # A setting that says nothing of itself fails here.
        yield [code(path), code(schema["default"]), takes(schema, named), schema["description"]]

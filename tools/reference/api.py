from collections import defaultdict

from drf_spectacular.generators import SchemaGenerator

from fleetlore.api_groups import GROUPS
from tools.reference.markdown import blocks, code, table

_INTRO = """
# HTTP API

Routes are under `/api/v1`. Send a [key](../access.md#keys) in `X-API-Key`, and bodies as JSON.
Times are ISO 8601, and UTC if they name no zone.

A running server shows every field at `/api/v1/docs`, where you can also try each route, and has its
OpenAPI schema at `/api/v1/openapi.json`.

Every failure has one shape. For a 422, `error.details.errors` lists the fields at fault. An unknown
field is refused, so that a misspelt filter cannot widen a request.

```json
{"detail": "No such memory.", "error": {"code": "NOT_FOUND", "message": "No such memory."}}
```
"""


def page() -> str:
    rows = defaultdict(list)
    for path, methods in SchemaGenerator().get_schema(public=True)["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path.removeprefix('/api/v1')}"
            rows[operation["tags"][0]].append([code(route), operation["description"]])
    sections = (
        blocks(
            f"## {group.name}",
            f"{group.purpose} See [the guide](../{group.page}.md).",
            table(["Route", "Does"], rows[group.name]),
        )
        for group in GROUPS
    )
    return blocks(_INTRO, *sections)

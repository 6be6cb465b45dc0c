import json
import re
from typing import Any

from drf_spectacular.openapi import AutoSchema

from fleetlore.api_groups import group_of


class Schema(AutoSchema):
    def get_summary(self) -> str:
        return self.get_description().partition("\n")[0].partition(". ")[0].removesuffix(".")

    def get_tags(self) -> list[str]:
        return [group_of(self.method, self.path).name]

    def get_auth(self) -> list[Any]:
        return [{"apiKey": []}, {"bearer": []}] if self.view.authentication_classes else []

    def _get_request_body(self, direction: Any = "request") -> Any:
        if self.method != "DELETE" or self.get_request_serializer() is None:
            return super()._get_request_body(direction)
        # drf-spectacular leaves out the body of a DELETE, though OpenAPI 3.1 allows one.
        self.method = "POST"
        try:
            return super()._get_request_body(direction)
        finally:
            self.method = "DELETE"


def without_aliases(endpoints: list[Any]) -> list[Any]:
    return [each for each in endpoints if not each[0].endswith("/")]


def without_request_defaults(result: dict[str, Any], **_: object) -> dict[str, Any]:
    """Generators such as openapi-typescript take a field with a `default` for one that is always
    there. That holds for a reply, but would make a caller fill in every field of a request.
    """
    schemas = result["components"]["schemas"]
    operations = [each for methods in result["paths"].values() for each in methods.values()]
    for name in _referred_to([each.get("requestBody") for each in operations], schemas):
        for field in schemas[name].get("properties", {}).values():
            if "default" not in field:
                continue
            default = field["x-default"] = field.pop("default")
            # Or Swagger UI would make up a value for its sample request.
            field.setdefault("examples", [default])
            if default is not None:
                note = f"Default: `{json.dumps(default)}`."
                field["description"] = f"{field.get('description', '')} {note}".lstrip()
    return result


def _referred_to(start: object, schemas: dict[str, Any]) -> set[str]:
    found: set[str] = set()
    waiting = [start]
    while waiting:
        names = set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(waiting.pop())))
        waiting += [schemas[name] for name in names - found]
        found |= names
    return found

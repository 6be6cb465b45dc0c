from typing import Any

from drf_spectacular.openapi import AutoSchema


class Schema(AutoSchema):
    def get_summary(self) -> str:
        return self.get_description().partition("\n")[0].partition(". ")[0].removesuffix(".")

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

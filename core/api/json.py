import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any

from pydantic_core import to_json
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser, MultiPartParser
from rest_framework.renderers import BaseRenderer

from core.errors import Invalid


class Parser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[bytes],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            return json.load(stream)
        except ValueError as error:
            raise Invalid.field(None, f"Not valid JSON: {error}") from None
        except RecursionError:
            raise Invalid.field(None, "JSON is nested too deeply") from None


@dataclass(frozen=True)
class Upload:
    data: bytes
    name: str = ""


class UploadParser(MultiPartParser):
    """A form's fields and files as one object, which is then validated like any JSON body."""

    def parse(
        self,
        stream: IO[bytes],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            form = super().parse(stream, media_type, parser_context)
        except ParseError as error:
            raise Invalid.field(None, str(error.detail)) from None
        if any(len(values) > 1 for _, values in [*form.data.lists(), *form.files.lists()]):
            raise Invalid.field(None, "Give each field or file once")
        files = {field: Upload(f.read(), f.name or "") for field, (f,) in form.files.lists()}
        return form.data.dict() | files


class Renderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        return b"" if data is None else to_json(data)


class AlwaysJson(BaseContentNegotiation):
    """A body is JSON unless it names another type that the view takes, so `curl -d` works."""

    def select_parser(self, request: Any, parsers: Any) -> Any:
        named = (p for p in parsers if request.content_type.startswith(p.media_type))
        return next(named, parsers[0])

    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type

"""Turns a typed method into a DRF handler, and into its OpenAPI description."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, get_args, get_origin, get_type_hints

from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from pydantic import RootModel, TypeAdapter, ValidationError, create_model
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.actor import Actor
from core.api.errors import ErrorEnvelope
from core.errors import Invalid
from core.schema import TenantInput

_ERROR = OpenApiResponse(ErrorEnvelope, "The request was refused, or failed.")


def endpoint(
    name: str,
    *,
    status: int = 200,
    changes: bool = True,
    replies: dict[Any, Any] | None = None,
    headers: Sequence[OpenApiParameter] = (),
) -> Callable[[Callable[..., Any]], Any]:
    """Validates a request against the method's annotations, and passes the results by name.

    `actor` is the caller, `query` and `body` are input models, and other parameters come from the
    path. A method that builds its own `Response` lists what it may hold in `replies`. Any method
    but GET is closed to read-only keys, unless `changes` is false.
    """

    def decorate(method: Callable[..., Any]) -> Any:
        hints = get_type_hints(method, include_extras=True)
        reply = hints.pop("return")
        adapters = {
            parameter: TypeAdapter(hint)
            for parameter, hint in ({"query": TenantInput, "body": TenantInput} | hints).items()
            if parameter != "actor"
        }

        @functools.wraps(method)
        def handler(view: APIView, request: Request, **path: str) -> HttpResponseBase:
            if changes and method.__name__ != "get" and isinstance(request.auth, Actor):
                request.auth.require_writable()
            arguments = {
                parameter: _validated(adapter, parameter, request, path)
                for parameter, adapter in adapters.items()
            } | {"actor": request.auth}
            result = method(view, **{parameter: arguments[parameter] for parameter in hints})
            return (
                result if isinstance(result, HttpResponseBase) else Response(result, status=status)
            )

        in_path = [
            OpenApiParameter(parameter, adapter.json_schema(), OpenApiParameter.PATH)
            for parameter, adapter in adapters.items()
            if parameter not in ("query", "body")
        ]
        return extend_schema(
            operation_id=name,
            request=hints.get("body"),
            parameters=[*in_path, hints.get("query", TenantInput), *headers],
            responses={**(replies or {status: _documented(reply)}), "default": _ERROR},
        )(handler)

    return decorate


def query_of(request: Request) -> dict[str, Any]:
    """A repeated parameter stays a list, which only a field that takes several accepts."""
    return {key: v[0] if len(v) == 1 else v for key, v in request.query_params.lists()}


def _validated(
    adapter: TypeAdapter[Any], parameter: str, request: Request, path: dict[str, str]
) -> Any:
    value: Any
    if parameter == "body":
        value, place = request.data, ["body"]
    elif parameter == "query":
        value, place = query_of(request), ["query"]
    else:
        value, place = path[parameter], ["path", parameter]
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise Invalid.from_validation(error, *place) from None


def _documented(reply: Any) -> Any:
    if reply is type(None):
        return None
    if get_origin(reply) is list:
        (item,) = get_args(reply)
        return create_model(f"{item.__name__}List", __base__=RootModel[reply])
    return reply

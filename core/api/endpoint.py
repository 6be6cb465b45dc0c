"""Turns a typed method into a DRF handler, and into its OpenAPI description."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

from django.http import HttpResponse, HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from pydantic import RootModel, TypeAdapter, ValidationError, create_model
from pydantic_core import to_json
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.actor import Actor
from core.api.errors import ErrorEnvelope
from core.errors import Invalid
from core.schema import ForUser, Input, TenantInput, validated

_ERROR = OpenApiResponse(ErrorEnvelope, "The request was refused, or failed.")


class Wrapper(NamedTuple):
    """What several routes share: more query parameters, more replies, and a way to be called."""

    options: type[Input]
    replies: dict[int, Any]
    run: Callable[[Any, Any, object, Callable[[], HttpResponseBase]], HttpResponseBase]
    """It takes the options, the actor, the rest of the request, and the route itself."""


def endpoint(
    name: str,
    *,
    status: int = 200,
    changes: bool = True,
    replies: dict[Any, Any] | None = None,
    headers: Sequence[OpenApiParameter] = (),
    wrapper: Wrapper | None = None,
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

        own_options = wrapper.options.model_fields if wrapper else {}

        @functools.wraps(method)
        def handler(view: APIView, request: Request, **path: str) -> Any:
            if changes and method.__name__ != "get" and isinstance(request.auth, Actor):
                request.auth.require_writable()
            query = query_of(request)
            options = {name: query.pop(name) for name in own_options if name in query}
            arguments = {
                parameter: _validated(adapter, parameter, request, query, path)
                for parameter, adapter in adapters.items()
            }
            actor = arguments["actor"] = _for_its_user(request.auth, arguments.values())

            def call() -> Any:
                result = method(view, **{parameter: arguments[parameter] for parameter in hints})
                if isinstance(result, HttpResponseBase):
                    return result
                if wrapper or result is None:
                    return Response(result, status=status)
                # What DRF's response would come to, without its two stages.
                return HttpResponse(to_json(result), "application/json", status)

            if wrapper is None:
                return call()
            asked = [name, path, query, request.data]
            return wrapper.run(validated(wrapper.options, options, "query"), actor, asked, call)

        in_path = [
            OpenApiParameter(parameter, adapter.json_schema(), OpenApiParameter.PATH)
            for parameter, adapter in adapters.items()
            if parameter not in ("query", "body")
        ]
        in_query: list[Any] = [
            hints.get("query", TenantInput),
            *([wrapper.options] if wrapper else []),
        ]
        documented = (replies or {status: _documented(reply)}) | (
            wrapper.replies if wrapper else {}
        )
        return extend_schema(
            operation_id=name,
            request=hints.get("body"),
            parameters=[*in_path, *in_query, *headers],
            responses={**documented, "default": _ERROR},
        )(handler)

    return decorate


def _for_its_user(actor: Any, arguments: Iterable[object]) -> Any:
    named = [id for each in arguments if isinstance(each, ForUser) for id in each.user_ids()]
    return actor.serving(*named) if named else actor


def query_of(request: Request) -> dict[str, Any]:
    """A repeated parameter stays a list, which only a field that takes several accepts."""
    return {key: v[0] if len(v) == 1 else v for key, v in request.query_params.lists()}


def _validated(
    adapter: TypeAdapter[Any], parameter: str, request: Request, query: Any, path: dict[str, str]
) -> Any:
    value: Any
    if parameter == "body":
        value, place = request.data, ["body"]
    elif parameter == "query":
        value, place = query, ["query"]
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

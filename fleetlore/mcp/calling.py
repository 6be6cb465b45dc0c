"""One tool call, as a request to a view that has no URL.

So it is authenticated, limited and, if refused, audited by the same code as any other request.
"""

import difflib
import json
import logging
import time
from typing import Any

from django.core.handlers.wsgi import WSGIRequest
from django.db import close_old_connections
from django.http import HttpResponse, JsonResponse
from django.urls import ResolverMatch
from mcp import types
from pydantic import BaseModel
from rest_framework.request import Request
from rest_framework.views import APIView

from core.actor import Actor, Credential
from core.api.endpoint import query_of
from core.errors import FleetloreError, Forbidden, Invalid, NotFound
from core.middleware import request_context
from core.schema import ForUser, Input, Name, validated
from core.tools import Call, Tool
from fleetlore.mcp.challenging import AsChallenged
from fleetlore.mcp.surfaces import Surface
from tenants.limits import Rate

logger = logging.getLogger(__name__)

_NEXT_STEPS = {
    "MISSING_AGENT_ID": "Call again with your own, lasting name in agent_id.",
    "BATCH_TOO_LARGE": "Send the items in several calls.",
    400: "Correct the arguments that the message names, and call again.",
    401: "Do not retry. Tell the user that this server needs a valid API key.",
    403: "Do not retry. Keep to your own fleet and memories, or ask the user for more rights.",
    404: "Search or list first, and use an id or a name from there.",
    409: "Read it again, then decide whether your change is still needed.",
    413: "Send less in one call.",
    422: "Correct what the message names, and call again.",
    429: "Wait for details.retry_after seconds, then call again.",
    503: "Try again shortly. Go on without memory if it still fails.",
}


class _Address(Input):
    fleet_id: Name | None = None


class _Result(JsonResponse):
    def __init__(self, tool: Tool, result: BaseModel) -> None:
        status = 409 if getattr(result, "failed", False) else 200
        super().__init__(result.model_dump(mode="json"), status=status)
        self.shown = tool.shown(result)


class ToolView(APIView):
    authentication_classes = [AsChallenged]
    tool: Tool = None  # type: ignore[assignment]
    given: dict[str, Any] = {}

    @property
    def rate(self) -> str:
        return self.tool.rate(self.given)

    def post(self, request: Request) -> HttpResponse:
        actor = request.auth
        assert isinstance(actor, Actor)
        if actor.credential is Credential.OPERATOR:
            raise Forbidden("The operator's key is not for agents. Use an agent's own.")
        if self.rate in (Rate.WRITE, Rate.BULK):
            actor.require_writable()
        fleet_id = validated(_Address, query_of(request), place="query").fleet_id
        given = _checked(self.tool, self.given)
        actor = actor.serving(*given.user_ids()) if isinstance(given, ForUser) else actor
        return _Result(self.tool, self.tool.run(Call(actor, fleet_id), given))


def _checked(tool: Tool, given: dict[str, Any]) -> Any:
    known = tool.arguments.model_fields
    if unknown := next((name[:100] for name in given if name not in known), None):
        meant = difflib.get_close_matches(unknown, known, n=1, cutoff=0.5)
        advice = f"Did you mean {meant[0]}?" if meant else f"It takes: {', '.join(known)}"
        raise Invalid.field(
            unknown.encode(errors="replace").decode(), f"Unknown argument. {advice}"
        )
    return validated(tool.arguments, given)


def call_tool(
    surface: Surface, name: str, given: dict[str, Any], environ: dict[str, Any]
) -> types.CallToolResult:
    """Runs on a web thread."""
    started = time.perf_counter()
    response = _answer(surface, name, given, environ)
    status, body = response.status_code, json.loads(response.content)
    if isinstance(response, _Result):
        shown = response.shown
    else:
        hint = _NEXT_STEPS.get(body["error"]["code"]) or _NEXT_STEPS.get(status, _NEXT_STEPS[503])
        shown = {"error": body["error"] | {"hint": hint}}
    latency = {"_latency_ms": round(1000 * (time.perf_counter() - started))}
    if isinstance(shown, dict):
        shown = json.dumps(shown | latency, ensure_ascii=False, separators=(",", ":"))
    return types.CallToolResult(
        content=[types.TextContent(text=shown)],
        structured_content=body | latency if isinstance(response, _Result) else None,
        is_error=status != 200,
    )


def _answer(
    surface: Surface, name: str, given: dict[str, Any], environ: dict[str, Any]
) -> HttpResponse:
    if (tool := surface.find(name)) is None:
        names = ", ".join(tool.name for tool in surface.tools)
        return JsonResponse(NotFound(f"No such tool. There are: {names}.").envelope(), status=404)
    view, request = ToolView.as_view(tool=tool, given=given), WSGIRequest(environ)
    request.resolver_match = ResolverMatch(view, (), {}, route=f"mcp {tool.name}")
    try:
        return request_context(view)(request)
    except Exception:
        logger.exception("The tool %s failed.", tool.name)
        failure = FleetloreError("The server failed. Its log has the cause.")
        return JsonResponse(failure.envelope(), status=500)
    finally:
        close_old_connections()

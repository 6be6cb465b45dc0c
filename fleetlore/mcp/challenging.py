"""A missing or wrong credential is HTTP 401, which is how a client learns to sign in."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from django import db
from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpRequest, HttpResponse
from django.urls import ResolverMatch
from rest_framework.request import Request

from core.api.errors import error_response
from core.errors import FleetloreError, Unauthorized
from core.ids import new_id
from core.middleware import request_context, request_id
from core.tenancy import leave_tenant
from governance.api.authentication import TenantAuthentication
from governance.oauth.resources import challenge
from governance.refusals import record_refusal


def challenge_if_unknown(environ: dict[str, Any]) -> HttpResponse | None:
    """Runs on a web thread. It grants nothing: each tool call authenticates for itself."""
    request = WSGIRequest(environ | {"CONTENT_TYPE": "", "fleetlore.request_id": new_id().hex})
    # The call meets any other failure too, and gives it as a tool error, which a model can read.
    with suppress(FleetloreError, db.Error):
        try:
            TenantAuthentication().authenticate(Request(request))
        except Unauthorized as error:
            return _refuse(request, error)
        finally:
            leave_tenant()
            db.close_old_connections()
    return None


def _refuse(request: HttpRequest, error: Unauthorized) -> HttpResponse:
    def view(request: HttpRequest) -> HttpResponse:
        if caller := request.META.get("fleetlore.caller"):
            tenant, actor = caller
            actor = replace(actor, request_id=request_id(request))
            record_refusal(tenant, actor, error, "POST /mcp")
        response = error_response(error)
        has_credential = error.code != "MISSING_API_KEY"
        response["WWW-Authenticate"] = challenge(request, has_credential=has_credential)
        return response

    request.resolver_match = ResolverMatch(view, (), {}, route="mcp")
    return request_context(view)(request)

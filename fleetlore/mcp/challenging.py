"""A missing or wrong credential is HTTP 401, which is how a client learns to sign in."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from django import db
from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpRequest, HttpResponse
from django.urls import ResolverMatch
from rest_framework.request import Request

from core.actor import Actor
from core.api.errors import error_response
from core.errors import FleetloreError, Unauthorized
from core.ids import new_id
from core.middleware import request_context, request_id
from core.tenancy import current_tenant, leave_tenant
from governance.api.authentication import TenantAuthentication
from governance.oauth.resources import challenge
from governance.refusals import record_refusal
from tenants.api.authentication import note_caller
from tenants.models import Tenant

ADMITTED = "fleetlore.admitted"
"""Where a request's scope, and then its environ, holds who the challenge found the caller to be."""

# A body that drips in, or a wait for a lane, must not carry rights past their end.
_FRESH_SECONDS = 0.25


class Admitted(NamedTuple):
    tenant: Tenant
    actor: Actor
    at: float


class AsChallenged(TenantAuthentication):
    """Saves a tool call from reading the rows that its own request has just read."""

    def authenticate(self, request: Request) -> tuple[None, Actor] | None:
        known: Admitted | None = request.META.get(ADMITTED)
        if known is None or time.monotonic() > known.at + _FRESH_SECONDS:
            return super().authenticate(request)
        known.tenant.activate()
        actor = replace(known.actor, request_id=request_id(request))
        note_caller(request, known.tenant, actor)
        return None, actor


def challenge_if_unknown(environ: dict[str, Any]) -> HttpResponse | Admitted | None:
    """Runs on a web thread."""
    request = WSGIRequest(environ | {"CONTENT_TYPE": "", "fleetlore.request_id": new_id().hex})
    started = time.monotonic()
    # The call meets any other failure too, and gives it as a tool error, which a model can read.
    with suppress(FleetloreError, db.Error):
        try:
            if found := TenantAuthentication().authenticate(Request(request)):
                return Admitted(current_tenant(), found[1], started)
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

from dataclasses import replace
from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from core.actor import Actor, Credential, Identity, Trust
from core.errors import Unauthorized
from core.middleware import request_id
from core.sql import Columns
from tenants.keys import find_key
from tenants.models import ApiKey, Tenant


def presented_key(request: Request) -> str:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    bearer = token if scheme.lower() == "bearer" else ""
    named = request.META.get("HTTP_X_API_KEY") or request.META.get("HTTP_X_MEMORY_TOKEN")
    return str(named or bearer).strip()


def note_caller(request: Request, tenant: Tenant, actor: Actor) -> None:
    """Whose refusal it is, should this request be refused from here on."""
    request.META["fleetlore.caller"] = tenant, actor


class KeyAuthentication(BaseAuthentication):
    """Puts an `Actor` in `request.auth`, or refuses the request."""

    holders: Columns[Any] | None = None

    def authenticate(self, request: Request) -> tuple[None, Actor] | None:
        raw = presented_key(request)
        if not raw:
            raise Unauthorized(
                "Send an API key in X-API-Key, or as a bearer token.", code="MISSING_API_KEY"
            )
        invalid = Unauthorized(
            "The API key is unknown, revoked or expired.", code="INVALID_API_KEY"
        )
        if (key := find_key(raw, self.holders)) is None:
            raise invalid
        actor = Actor(
            Credential(key.kind),
            key_id=key.id,
            request_id=request_id(request),
            read_only=key.read_only,
        )
        if key.tenant is not None:
            holder = Identity(key.agent_id, Trust.RESTRICTED, None) if key.agent_id else None
            note_caller(request, key.tenant, replace(actor, agent=holder))
        if not key.is_usable:
            raise invalid
        if not key.works_at(request.path):
            raise Unauthorized(f"This token is only for {key.audience}.", code="INVALID_API_KEY")
        return None, self.admit(request, key, actor)

    def admit(self, request: Request, key: ApiKey, actor: Actor) -> Actor:
        raise NotImplementedError


class OperatorAuthentication(KeyAuthentication):
    """For routes about the server as a whole, which enter no tenant."""

    def admit(self, request: Request, key: ApiKey, actor: Actor) -> Actor:
        actor.require_operator()
        return actor

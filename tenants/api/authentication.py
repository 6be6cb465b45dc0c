from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from core.actor import Actor, Credential
from core.errors import Unauthorized
from core.middleware import request_id
from tenants.keys import check_key
from tenants.models import ApiKey


def presented_key(request: Request) -> str:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    bearer = token if scheme.lower() == "bearer" else ""
    return str(request.META.get("HTTP_X_API_KEY") or bearer).strip()


class KeyAuthentication(BaseAuthentication):
    """Puts an `Actor` in `request.auth`, or refuses the request."""

    def authenticate(self, request: Request) -> tuple[None, Actor] | None:
        raw = presented_key(request)
        if not raw:
            raise Unauthorized(
                "Send an API key in X-API-Key, or as a bearer token.", code="MISSING_API_KEY"
            )
        key = check_key(raw)
        actor = Actor(Credential(key.kind), key_id=key.id, request_id=request_id(request))
        return None, self.admit(request, key, actor)

    def admit(self, request: Request, key: ApiKey, actor: Actor) -> Actor:
        raise NotImplementedError


class OperatorAuthentication(KeyAuthentication):
    """For routes about the server as a whole, which enter no tenant."""

    def admit(self, request: Request, key: ApiKey, actor: Actor) -> Actor:
        actor.require_operator()
        return actor

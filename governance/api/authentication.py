from dataclasses import replace

from pydantic import TypeAdapter, ValidationError
from rest_framework.request import Request

from core.actor import Actor
from core.errors import Invalid
from core.schema import Name, UserId
from core.tenancy import current_tenant
from governance.api import gateway
from governance.identity import AGENTS, act_as, enter_tenant, enter_with_key, identity_of
from tenants.api.authentication import KeyAuthentication, note_caller, presented_key
from tenants.models import ApiKey

_NAME = TypeAdapter[str | None](Name | None)
_USER_ID = TypeAdapter[str | None](UserId | None)


def _name(value: object, *place: str, kind: TypeAdapter[str | None] = _NAME) -> str | None:
    try:
        return kind.validate_python(value)
    except ValidationError as error:
        raise Invalid.from_validation(error, *place) from None


def _header_name(
    request: Request, header: str, kind: TypeAdapter[str | None] = _NAME
) -> str | None:
    value = request._request.META.get(f"HTTP_{header.upper().replace('-', '_')}")
    if value is None:
        return None
    # WSGI reads headers as Latin-1.
    try:
        text = value.encode("latin-1").decode()
    except UnicodeError:
        raise Invalid.field(header, "Expected UTF-8", place="header") from None
    return _name(text, "header", header, kind=kind)


def _named_tenants(request: Request) -> set[str]:
    body = request.data if isinstance(request.data, dict) else {}
    names = {
        _header_name(request, "X-Tenant-ID"),
        _name(request.query_params.get("tenant_id"), "query", "tenant_id"),
        _name(body.get("tenant_id"), "body", "tenant_id"),
    }
    return {name for name in names if name is not None}


def _as_named(request: Request, actor: Actor) -> Actor:
    actor = act_as(actor, _header_name(request, "X-Agent-ID"))
    actor = actor.serving(_header_name(request, "X-User-ID", _USER_ID))
    note_caller(request, current_tenant(), actor)
    return actor


class TenantAuthentication(KeyAuthentication):
    """The default: the key picks the tenant, and the rest of the request runs in its schema."""

    holders = AGENTS

    def authenticate(self, request: Request) -> tuple[None, Actor] | None:
        if not gateway.is_from_gateway(request):
            return super().authenticate(request)
        tenant, actor = gateway.vouched_for(request, _header_name(request, "X-Tenant-ID"))
        note_caller(request, tenant, actor)
        actor = enter_tenant(actor, tenant, named=_named_tenants(request))
        if agent_id := _header_name(request, "X-Agent-ID"):
            actor = replace(actor, agent=identity_of(agent_id))
        elif user_id := _header_name(request, "X-User-ID", _USER_ID):
            # The gateway says so, and not the person who came through it.
            actor = replace(
                actor, user=replace(actor, speaks_for_tenant=True).serving(user_id).user
            )
        return None, _as_named(request, actor)

    def admit(self, request: Request, key: ApiKey, actor: Actor) -> Actor:
        return _as_named(request, enter_with_key(actor, key, named=_named_tenants(request)))


class OptionalAuthentication(TenantAuthentication):
    """Also admits callers with no key, and an operator who names no tenant."""

    def authenticate(self, request: Request) -> tuple[None, Actor] | None:
        is_known = presented_key(request) or gateway.is_from_gateway(request)
        return super().authenticate(request) if is_known else None

    def admit(self, request: Request, key: ApiKey, actor: Actor) -> Actor:
        if key.tenant is None and not _named_tenants(request):
            return actor
        return super().admit(request, key, actor)

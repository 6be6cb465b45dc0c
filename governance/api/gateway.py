"""A gateway that has checked the caller itself may say who it is, if it knows the shared secret."""

from django.conf import settings
from django.utils.crypto import constant_time_compare
from rest_framework.request import Request

from core.actor import Actor, Credential
from core.errors import Unauthorized
from core.middleware import request_id
from tenants.models import Tenant


def is_from_gateway(request: Request) -> bool:
    return "HTTP_X_GATEWAY_SECRET" in request.META


def vouched_for(request: Request, tenant_id: str | None) -> tuple[Tenant, Actor]:
    def header(name: str, default: str = "") -> str:
        return str(request.META.get(f"HTTP_X_{name}", default)).strip().lower()

    secret = settings.GATEWAY_SHARED_SECRET
    if not secret or not constant_time_compare(request.META["HTTP_X_GATEWAY_SECRET"], secret):
        raise Unauthorized("X-Gateway-Secret is not this server's.", code="GATEWAY_ONLY")
    tenant = Tenant.objects.select_related("plan").filter(slug=tenant_id).first()
    if tenant is None:
        raise Unauthorized("X-Tenant-ID names no tenant.", code="MISSING_TENANT_CONTEXT")
    if header("CAURA_CREDENTIAL_KIND") == "agent_key" and not header("AGENT_ID"):
        raise Unauthorized("An agent's credential needs X-Agent-ID.", code="MISSING_AGENT_ID")

    capabilities = {name.strip() for name in header("CAPABILITIES", "read,write").split(",")}
    return tenant, Actor(
        Credential.GATEWAY,
        request_id=request_id(request),
        read_only="write" not in capabilities,
        may_add=header("ORG_READ_ONLY") != "true",
        administers=header("ORG_ROLE") == "admin",
        # A caller with no role is the tenant's back end. A member is a person.
        speaks_for_tenant=header("ORG_ROLE") in ("", "admin") and not header("AGENT_ID"),
    )

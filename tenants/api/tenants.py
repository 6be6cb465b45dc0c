from datetime import datetime
from typing import Annotated

from pydantic import Field
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Input, Output
from tenants import services
from tenants.api.authentication import OperatorAuthentication

Slug = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=100)]


class NewTenant(Input):
    tenant_id: Slug


class TenantReply(Output):
    tenant_id: str = Field(validation_alias="slug")
    created_at: datetime
    suspended_at: datetime | None
    plan: str | None = Field(validation_alias="plan_id")


class CreatedTenant(Output):
    tenant_id: str
    raw_key: str
    """The tenant's first key. It is shown only here."""


class OperatorView(APIView):
    authentication_classes = [OperatorAuthentication]


class TenantsView(OperatorView):
    @endpoint("list_tenants")
    def get(self, actor: Actor) -> list[TenantReply]:
        """Every tenant on this server."""
        return [TenantReply.model_validate(tenant) for tenant in services.all_tenants(actor=actor)]

    @endpoint("create_tenant", status=201)
    def post(self, actor: Actor, body: NewTenant) -> CreatedTenant:
        """Create a tenant, with a schema of its own and a first key."""
        issued = services.create_tenant(actor=actor, tenant_id=body.tenant_id)
        return CreatedTenant(tenant_id=body.tenant_id, raw_key=issued.raw)


class SuspendView(OperatorView):
    @endpoint("suspend_tenant")
    def post(self, actor: Actor, tenant_id: Slug) -> TenantReply:
        """Refuse all of the tenant's keys. Its data stays."""
        tenant = services.set_suspended(actor=actor, tenant_id=tenant_id, suspended=True)
        return TenantReply.model_validate(tenant)


class ResumeView(OperatorView):
    @endpoint("resume_tenant")
    def post(self, actor: Actor, tenant_id: Slug) -> TenantReply:
        """Accept the tenant's keys again."""
        tenant = services.set_suspended(actor=actor, tenant_id=tenant_id, suspended=False)
        return TenantReply.model_validate(tenant)

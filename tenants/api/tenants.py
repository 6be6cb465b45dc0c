from datetime import datetime
from typing import Annotated

from pydantic import Field
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.patterns import Matching
from core.schema import Input, Output
from tenants import deletion, services
from tenants.api.authentication import OperatorAuthentication

Slug = Annotated[
    str,
    Field(max_length=100),
    Matching(
        r"^[A-Za-z0-9][A-Za-z0-9._-]*$",
        "It takes letters, digits, dots, underscores and hyphens, "
        "and begins with a letter or a digit",
    ),
]


class NewTenant(Input):
    tenant_id: Slug


class Deletion(Input):
    grace_days: int = Field(deletion.GRACE_DAYS, ge=0, le=365)


class TenantReply(Output):
    tenant_id: str = Field(validation_alias="slug")
    created_at: datetime
    suspended_at: datetime | None
    delete_after: datetime | None
    """Set once it has been deleted. Until this time, that can be cancelled."""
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


class TenantView(OperatorView):
    @endpoint("delete_tenant", status=202)
    def delete(self, actor: Actor, tenant_id: Slug, query: Deletion) -> TenantReply:
        """Refuse all of the tenant's keys now, and destroy its data after a grace period."""
        tenant = deletion.delete_tenant(
            actor=actor, tenant_id=tenant_id, grace_days=query.grace_days
        )
        return TenantReply.model_validate(tenant)


class UndeleteView(OperatorView):
    @endpoint("undelete_tenant")
    def post(self, actor: Actor, tenant_id: Slug) -> TenantReply:
        """Cancel a deletion, within its grace period."""
        tenant = deletion.cancel_deletion(actor=actor, tenant_id=tenant_id)
        return TenantReply.model_validate(tenant)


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

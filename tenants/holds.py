"""A legal hold: while it stands, nothing of the tenant's is destroyed."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from audit import services as audit
from core.actor import Actor
from core.errors import Conflict, NotFound
from core.tenancy import current_tenant
from tenants import backlog
from tenants.models import Tenant


def is_on_hold(tenant: Tenant) -> bool:
    """Read afresh. In a transaction, no hold can be placed until that ends."""
    row = Tenant.objects.filter(pk=tenant.pk)
    if transaction.get_connection().in_atomic_block:
        row = row.select_for_update(no_key=True)
    return row.values_list("legal_hold", flat=True).get() is not None


def require_no_hold(tenant: Tenant) -> None:
    if is_on_hold(tenant):
        raise Conflict("This tenant is under a legal hold. Release that first.", code="LEGAL_HOLD")


def read_hold(*, actor: Actor) -> dict[str, Any]:
    actor.require_tenant_admin()
    if (hold := current_tenant().legal_hold) is None:
        raise NotFound("There is no legal hold.")
    return dict(hold)


@transaction.atomic
def place_hold(*, actor: Actor, reason: str) -> dict[str, Any]:
    actor.require_tenant_admin()
    hold = {"reason": reason, "placed_at": timezone.now().isoformat()}
    hold |= {"placed_at": old["placed_at"]} if (old := current_tenant().legal_hold) else {}
    Tenant.objects.filter(pk=current_tenant().pk).update(legal_hold=hold)
    audit.record(actor, "update" if old else "create", "legal_hold", actor.tenant_id)
    return hold


@transaction.atomic
def release_hold(*, actor: Actor) -> None:
    read_hold(actor=actor)
    Tenant.objects.filter(pk=current_tenant().pk).update(legal_hold=None)
    backlog.hurry()
    audit.record(actor, "delete", "legal_hold", actor.tenant_id)

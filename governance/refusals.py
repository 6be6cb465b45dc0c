"""A refusal rolls its transaction back, so each door records it afterwards, through here."""

from contextlib import suppress
from uuid import UUID

from django.db import transaction
from django_tenants.utils import tenant_context

from audit import services as audit
from core.actor import Actor
from core.errors import FleetloreError
from tenants.models import Tenant


def refusal_event(
    error: FleetloreError, attempt: str, memory_id: UUID | None = None
) -> audit.Event:
    detail = {"code": error.code, "status": error.status, "attempt": attempt}
    if quota := error.details.get("quota"):
        detail["quota"] = quota
    return audit.Event("refuse", "request", memory_id, detail)


def record_refusal(
    tenant: Tenant, actor: Actor, error: FleetloreError, attempt: str, memory_id: str | None = None
) -> None:
    if not error.audited:
        return
    target = None
    with suppress(ValueError):
        target = UUID(memory_id) if memory_id else None
    with tenant_context(tenant), transaction.atomic():
        audit.record_all(actor, [refusal_event(error, attempt, target)])

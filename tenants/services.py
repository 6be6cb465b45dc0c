from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django_tenants.utils import tenant_context

from audit import services as audit
from core.actor import Actor
from core.errors import Conflict, NotFound
from core.ids import new_id
from core.locks import Lock
from tenants.keys import IssuedKey, issue_key
from tenants.models import Plan, Tenant
from tenants.schemas import create_schema

tenant_created = Signal()
"""Sent inside the new schema and its transaction, for higher apps to set themselves up."""


def all_tenants(*, actor: Actor) -> QuerySet[Tenant]:
    actor.require_operator()
    tenants: QuerySet[Tenant] = Tenant.objects.order_by("slug")
    return tenants


def access_tenant(*, actor: Actor, tenant_id: str) -> Tenant:
    tenant = all_tenants(actor=actor).filter(slug=tenant_id).first()
    if tenant is None:
        raise NotFound("No such tenant.")
    return tenant


@transaction.atomic
def create_tenant(*, actor: Actor, tenant_id: str) -> IssuedKey:
    """Makes the tenant, its schema and its first key, or none of them."""
    actor.require_operator()
    actor = replace(actor, tenant_id=tenant_id)
    with tenant_context(add_tenant(actor, tenant_id)):
        return issue_key(actor=actor)


@transaction.atomic
def add_tenant(actor: Actor, slug: str, plan: Plan | None = None) -> Tenant:
    """With no key. The caller has checked that the actor may."""
    # A lock and no constraint, since names that differ only in case may be stored already.
    Lock.named(f"tenant named {slug.lower()}").take()
    if taken := Tenant.objects.filter(slug__iexact=slug).first():
        if taken.delete_after:
            when = f"{taken.delete_after:%Y-%m-%d %H:%M} UTC"
            raise Conflict(f"Tenant {taken.slug!r} is deleted. Its name is free soon after {when}.")
        raise Conflict(f"Tenant {taken.slug!r} already exists.")
    # The schema's name owes nothing to the caller, so it can clash with nothing.
    tenant: Tenant = Tenant.objects.create(
        slug=slug, schema_name=f"tenant_{new_id().hex}", plan=plan
    )
    create_schema(tenant)
    with tenant_context(tenant):
        tenant_created.send(Tenant, tenant=tenant)
        audit.record(actor, "create", "tenant", slug)
    return tenant


@transaction.atomic
def set_suspended(*, actor: Actor, tenant_id: str, suspended: bool) -> Tenant:
    tenant = access_tenant(actor=actor, tenant_id=tenant_id)
    changed = Tenant.objects.filter(pk=tenant.pk, suspended_at__isnull=suspended).update(
        suspended_at=timezone.now() if suspended else None
    )
    if changed:
        with tenant_context(tenant):
            audit.record(actor, "suspend" if suspended else "resume", "tenant", tenant_id)
    tenant.refresh_from_db()
    return tenant

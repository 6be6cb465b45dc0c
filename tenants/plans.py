from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import ProtectedError, QuerySet, Sum
from django.utils import timezone
from django_tenants.utils import tenant_context

from audit import services as audit
from core import jobs
from core.actor import Actor, Credential
from core.errors import Conflict, NotFound
from tenants import server_log
from tenants.limits import LLM_METERS
from tenants.models import Act, MeteredDay, Plan, SignUpTerms, Tenant
from tenants.services import access_tenant

AUDITED_AT_ONCE = 100
"""Jobs tell a plan's other tenants of a change: one transaction could not hold all their locks."""

_AUDIT_JOB = "audit_plan"


def usage_by_tenant(*, actor: Actor) -> dict[int, Counter[str]]:
    """This month's, by the tenant's primary key. LLM tokens are summed as `llm_tokens`."""
    actor.require_operator()
    month = MeteredDay.objects.filter(day__gte=timezone.now().date().replace(day=1))
    usage: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for tenant, meter, amount in month.values_list("tenant", "meter").annotate(Sum("amount")):
        usage[tenant]["llm_tokens" if meter in LLM_METERS else meter] += amount
    return usage


def all_plans(*, actor: Actor) -> QuerySet[Plan]:
    actor.require_operator()
    return Plan.objects.order_by("name")


@transaction.atomic
def save_plan(*, actor: Actor, name: str, limits: dict[str, int | None]) -> Plan:
    stored = all_plans(actor=actor).select_for_update().filter(name=name).first()
    before = vars(stored) if stored else {}
    plan, _ = all_plans(actor=actor).update_or_create(name=name, defaults=limits)
    changes = [
        f"{limit.replace('_', ' ')}: {_change(before.get(limit), value)}"
        for limit, value in limits.items()
        if value != before.get(limit)
    ]
    if changes or not before:
        server_log.record(Act.PLAN_SAVED, name, by=actor, detail="; ".join(changes))
    by = {
        "credential": actor.credential,
        "key_id": actor.key_id and str(actor.key_id),
        "person": actor.person,
        "request_id": actor.request_id,
    }
    for place, tenant in enumerate(Tenant.objects.filter(plan=plan).order_by("pk")):
        with tenant_context(tenant):
            if place < AUDITED_AT_ONCE:
                audit.record(actor, "update", "plan", name, **limits)
            else:
                jobs.enqueue(_AUDIT_JOB, run_after=timezone.now(), by=by, name=name, limits=limits)
    return plan


@jobs.handler(_AUDIT_JOB)
def _audit_plan(*, actor: Actor, by: dict[str, Any], name: str, limits: dict[str, Any]) -> None:
    key_id = by["key_id"] and UUID(by["key_id"])
    by = {**by, "credential": Credential(by["credential"]), "key_id": key_id}
    audit.record(replace(actor, **by), "update", "plan", name, **limits)


def _change(before: object, after: object) -> str:
    return " to ".join("none" if each is None else str(each) for each in (before, after))


@transaction.atomic
def delete_plan(*, actor: Actor, name: str) -> None:
    plan = _access_plan(actor, name)
    if SignUpTerms.objects.filter(plan=plan).exists():
        raise Conflict("Sign-up puts new tenants on this plan. Choose another there first.")
    try:
        plan.delete()
    except ProtectedError:
        raise Conflict("Tenants are still on this plan.") from None
    server_log.record(Act.PLAN_DELETED, name, by=actor)


@transaction.atomic
def assign_plan(*, actor: Actor, tenant_id: str, name: str | None) -> Tenant:
    tenant = access_tenant(actor=actor, tenant_id=tenant_id)
    before, tenant.plan = tenant.plan_id, None if name is None else _access_plan(actor, name)
    if before != name:
        tenant.save(update_fields=["plan"])
        server_log.record(Act.PLAN_ASSIGNED, tenant_id, by=actor, detail=_change(before, name))
        with tenant_context(tenant):
            audit.record(actor, "update", "tenant", tenant_id, plan=[before, name])
    return tenant


def _access_plan(actor: Actor, name: str) -> Plan:
    plan = all_plans(actor=actor).filter(name=name).first()
    if plan is None:
        raise NotFound("No such plan.")
    return plan

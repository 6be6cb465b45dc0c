from collections import Counter
from datetime import date
from typing import Annotated

from django.utils import timezone
from pydantic import Field
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Input, Output, TenantInput, TenantOutput
from core.tenancy import current_tenant
from tenants import plans
from tenants.api.tenants import OperatorView, Slug, TenantReply
from tenants.limits import Meter
from tenants.models import MeteredDay

Limit = Annotated[int, Field(strict=True, ge=0, lt=2**63)] | None


class Limits(Input):
    """What is left out has no limit. Rates hold for each key, the rest for the whole tenant."""

    max_memories: Limit = None
    """A long memory counts as its chunks."""
    max_agents: Limit = None
    writes_per_month: Limit = None
    searches_per_month: Limit = None
    llm_tokens_per_month: Limit = None
    """If left out, the server's `LLM_TOKENS_PER_MONTH`."""
    reads_per_minute: Limit = None
    searches_per_minute: Limit = None
    writes_per_minute: Limit = None
    bulk_writes_per_minute: Limit = None


class PlanReply(Limits):
    model_config = {"from_attributes": True}

    name: str


class PlanChoice(Input):
    plan: Slug | None


class UsageQuery(TenantInput):
    since: date | None = None
    """The first of this month if left out."""


class UsageDay(Output):
    day: date
    meter: Meter
    amount: int


class UsageReply(TenantOutput):
    plan: PlanReply | None
    since: date
    totals: dict[Meter, int]
    days: list[UsageDay]


class PlansView(OperatorView):
    @endpoint("list_plans")
    def get(self, actor: Actor) -> list[PlanReply]:
        """Every plan on this server."""
        return [PlanReply.model_validate(plan) for plan in plans.all_plans(actor=actor)]


class PlanView(OperatorView):
    @endpoint("save_plan")
    def put(self, actor: Actor, name: Slug, body: Limits) -> PlanReply:
        """Create a plan, or replace its limits."""
        plan = plans.save_plan(actor=actor, name=name, limits=body.model_dump())
        return PlanReply.model_validate(plan)

    @endpoint("delete_plan", status=204)
    def delete(self, actor: Actor, name: Slug) -> None:
        """Delete a plan that no tenant is on."""
        plans.delete_plan(actor=actor, name=name)


class TenantPlanView(OperatorView):
    @endpoint("assign_plan")
    def put(self, actor: Actor, tenant_id: Slug, body: PlanChoice) -> TenantReply:
        """Put a tenant on a plan or, with null, lift its limits."""
        tenant = plans.assign_plan(actor=actor, tenant_id=tenant_id, name=body.plan)
        return TenantReply.model_validate(tenant)


class UsageView(APIView):
    @endpoint("get_usage")
    def get(self, actor: Actor, query: UsageQuery) -> UsageReply:
        """Writes, searches and LLM tokens, by UTC day, with the tenant's plan."""
        actor.require_tenant_admin()
        tenant, since = current_tenant(), query.since or timezone.now().date().replace(day=1)
        days = MeteredDay.objects.filter(tenant=tenant, day__gte=since).order_by("day", "meter")
        totals = Counter(dict.fromkeys(Meter, 0))
        for day in days:
            totals[Meter(day.meter)] += day.amount
        fields = {"plan": tenant.plan, "since": since, "totals": totals, "days": list(days)}
        return UsageReply.model_validate(fields)

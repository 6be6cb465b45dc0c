from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import reverse

from console.forms import Amendment, Form, NameForm, any_of
from console.views import FormPage, Page, one
from core.errors import Invalid
from core.schema import validated
from tenants import deletion, plans, services
from tenants.api import tenants as api
from tenants.api.plans import Limits, PlanChoice
from tenants.models import Plan

_NAME_HELP = "Letters, digits, dots, hyphens and underscores."


class Tenants(Page):
    title = "Tenants"
    section = "tenants"
    template = "console/operator/tenants.html"

    def context(self) -> dict[str, Any]:
        form = NameForm(self.request.GET)
        name = form.cleaned_data["name"] if form.is_valid() else ""
        found = services.all_tenants(actor=self.actor).filter(slug__icontains=name)
        listed = self.paged(found)
        usage = plans.usage_by_tenant(actor=self.actor)
        return {"listed": listed, "tenants": [(tenant, usage[tenant.pk]) for tenant in listed]}


class NewTenantForm(Form):
    tenant_id = forms.CharField(label="Name", help_text=_NAME_HELP)


class NewTenant(FormPage):
    title = "New tenant"
    section = "tenants"
    form_class = NewTenantForm
    submit = "Create"

    def act(self, form: Form) -> HttpResponse:
        slug = validated(api.NewTenant, form.given()).tenant_id
        issued = services.create_tenant(actor=self.actor, tenant_id=slug)
        note = "Copy it now: it is not shown again. Next, invite the tenant's first owner."
        onward = reverse("console:invite", args=[slug]) + "?role=owner"
        return self.show_once(f"The first key of {slug}", issued.raw, note, onward=onward)


class TenantForm(Amendment):
    plan = forms.ChoiceField(required=False)
    suspended = forms.BooleanField(
        required=False, help_text="Its keys and people are refused. Its data stays."
    )


class OfATenant(FormPage):
    section = "tenants"
    heading = "{}"

    def load(self) -> None:
        self.managed = services.access_tenant(actor=self.actor, tenant_id=self.kwargs["slug"])
        self.title = self.heading.format(self.managed.slug)


class ChangeTenant(OfATenant):
    form_class = TenantForm

    def initial(self) -> dict[str, Any]:
        return {"plan": self.managed.plan_id, "suspended": self.managed.suspended_at is not None}

    def make_form(self, data: Any) -> Form:
        form = super().make_form(data)
        names = plans.all_plans(actor=self.actor).values_list("name", flat=True)
        form.fields["plan"].choices = any_of(names, "None: no limits")  # type: ignore[attr-defined]
        return form

    def act(self, form: Form) -> HttpResponse:
        slug, given = self.managed.slug, form.cleaned_data
        plans.assign_plan(actor=self.actor, tenant_id=slug, name=given["plan"] or None)
        services.set_suspended(actor=self.actor, tenant_id=slug, suspended=given["suspended"])
        return self.done("Saved.", self.back())


class DeletionForm(Form):
    grace_days = forms.IntegerField(
        label="Grace period, in days", help_text="With 0, it cannot be cancelled."
    )
    name = forms.CharField(label="Type the tenant's name")


class DeleteTenant(OfATenant):
    heading = "Delete the tenant {}?"
    form_class = DeletionForm
    intro = (
        "Its keys and people are refused at once. When the grace period ends, all of its data is "
        "destroyed, with its audit log, and no backup will restore it."
    )
    submit = "Delete"
    is_dangerous = True

    def initial(self) -> dict[str, Any]:
        return {"grace_days": deletion.GRACE_DAYS}

    def act(self, form: Form) -> HttpResponse:
        slug, given = self.managed.slug, form.given()
        if given.pop("name") != slug:
            raise Invalid.field("name", f"This tenant's name is {slug}.")
        grace_days = validated(api.Deletion, given).grace_days
        deletion.delete_tenant(actor=self.actor, tenant_id=slug, grace_days=grace_days)
        return self.done("Deleted.", self.back())


class UndeleteTenant(OfATenant):
    heading = "Keep the tenant {}?"
    intro = "Its deletion is cancelled, and its keys and people are accepted again."
    submit = "Keep it"

    def act(self, form: Form) -> HttpResponse:
        deletion.cancel_deletion(actor=self.actor, tenant_id=self.managed.slug)
        return self.done("The deletion is cancelled.", self.back())


class Plans(Page):
    title = "Plans"
    section = "plans"
    template = "console/operator/plans.html"

    def context(self) -> dict[str, Any]:
        return {"plans": plans.all_plans(actor=self.actor)}


class PlanForm(Amendment):
    plan = forms.CharField(label="Name", help_text=_NAME_HELP)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in Limits.model_fields:
            label = name.replace("max_", "").replace("_", " ").capitalize().replace("Llm", "LLM")
            self.fields[name] = forms.IntegerField(
                label=label, required=False, min_value=0, show_hidden_initial=True
            )


class OfAPlan(FormPage):
    section = "plans"
    plan: Plan | None = None

    def load(self) -> None:
        if "name" in self.kwargs:
            named = plans.all_plans(actor=self.actor).filter(name=self.kwargs["name"])
            self.plan = one(named, "plan")


class SavePlan(OfAPlan):
    title = "Plan"
    form_class = PlanForm
    intro = "An empty field means no limit. Rates hold for each key, the rest for the whole tenant."
    is_compact = True

    def initial(self) -> dict[str, Any]:
        return {"plan": self.plan.name, **vars(self.plan)} if self.plan else {}

    def make_form(self, data: Any) -> Form:
        form = super().make_form(data)
        form.fields["plan"].disabled = self.plan is not None
        return form

    def act(self, form: Form) -> HttpResponse:
        given = form.given()
        name = str(validated(PlanChoice, {"plan": given.pop("plan")}).plan)
        if not self.plan and plans.all_plans(actor=self.actor).filter(name=name).exists():
            raise Invalid.field("plan", "Another plan has this name.")
        plans.save_plan(actor=self.actor, name=name, limits=validated(Limits, given).model_dump())
        return self.done("Saved.", self.back())


class DeletePlan(OfAPlan):
    submit = "Delete"
    is_dangerous = True

    def load(self) -> None:
        super().load()
        self.title = f"Delete the plan {self.plan}?"

    def act(self, form: Form) -> HttpResponse:
        plans.delete_plan(actor=self.actor, name=self.kwargs["name"])
        return self.done("Deleted.", self.back())

"""How much the tenant, its fleets and its agents use, and the rows behind each chart."""

from typing import Any

from django import forms

from audit.selectors import with_names
from briefings import usage
from console.charts import activity_charts
from console.forms import Form, Moment
from console.pickers import AuthorField, FleetField
from console.rights import Right
from console.views import Page
from core.paging import page
from core.tenancy import current_tenant
from governance.models import Agent
from memory import activity

_PAGE_SIZE = 50
_LISTS = {
    "writes": "Writes",
    "searches": "Searches",
    "median_ms": "Slowest searches",
    "redactions": "Writes with redactions",
    "refusals": "Refusals",
}


class UsageForm(Form):
    fleet_id = FleetField()


class Usage(Page):
    title = "Usage"
    section = "usage"
    template = "console/briefings/usage.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        actor, form = self.actor, UsageForm(self.request.GET)
        form.is_valid()
        fleet_id = form.given().get("fleet_id")
        quotas, fleets = usage.quotas(actor=actor), usage.shares(actor=actor, by="fleet_id")
        totals = {quota.name: quota for quota in quotas}
        listed = self.paged(usage.shares(actor=actor, by="agent_id", fleet_id=fleet_id))
        living = Agent.objects.filter(agent_id__in=[share.name for share in listed])
        return activity_charts(actor, self.request.GET.get("span")) | {
            "plan": current_tenant().plan,
            "quotas": quotas,
            "totals": totals,
            "month": usage.month_start(),
            "fleets": fleets,
            "fleet_id": fleet_id,
            "listed": listed,
            "living": set(living.values_list("agent_id", flat=True)),
            "rest": {
                meter: max(totals[meter].used - sum(getattr(each, meter) for each in fleets), 0)
                for meter in ("writes", "searches")
            },
        }


class ActivityForm(Form):
    show = forms.ChoiceField(choices=_LISTS, required=False)
    agent_id = AuthorField()
    since = Moment(label="From (UTC)", required=False)


class Activity(Page):
    title = "Activity"
    section = "usage"
    template = "console/briefings/activity.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        form = ActivityForm(self.request.GET)
        if not form.is_valid():
            return {"form": form, "is_filtered": True}
        given = form.given()
        show, cursor = given.get("show", "writes"), self.request.GET.get("cursor")
        whose: dict[str, Any] = {
            "actor": self.actor,
            "since": given.get("since"),
            "agent_id": given.get("agent_id"),
        }
        context: dict[str, Any] = {"form": form, "is_filtered": bool(given), "show": show}
        if show == "median_ms":
            slowest = activity.searches(**whose).order_by("-took_ms", "id")
            listed = self.paged(slowest)
            return context | {"searches": listed, "listed": listed, "has_searches": True}
        if show == "searches":
            latest = page(activity.searches(**whose).order_by("-id"), _PAGE_SIZE, cursor=cursor)
            rows = {"searches": latest.items, "cursor": latest.next_cursor, "has_searches": True}
            return context | rows
        entries = page(
            activity.logged(what=show, **whose).order_by("-seq"), _PAGE_SIZE, cursor=cursor
        )
        return context | {"entries": with_names(entries.items), "cursor": entries.next_cursor}

from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views import View

from console.charts import activity_charts
from console.errors import error_page
from console.forms import Form
from console.rights import Right
from console.views import FormPage, Page
from core.errors import Forbidden
from governance.agents import visible_agents
from governance.oauth.resources import COMPACT_PATH
from lifecycle.review.services import review_queue
from memory import activity, usage
from memory.filters import MemoryFilter, matching_memories
from skills import selectors
from skills.inbox import TO_REVIEW
from skills.models import Status
from tenants import backlog
from tenants.people import roles, sign_up
from tenants.people.models import Person
from tenants.services import all_tenants

_SHOWN = 6


class Index(View):
    def get(self, request: HttpRequest) -> HttpResponse:
        person = cast(Person, request.user)
        if person.is_operator:
            tenants = list(all_tenants(actor=roles.as_operator(person))[:2])
            if len(tenants) != 1:
                return redirect("console:tenants")
        else:
            tenants = [membership.tenant for membership in roles.memberships_of(person)]
        if not tenants and sign_up.is_open():
            return redirect("sign_up")
        if not tenants:
            return error_page(request, Forbidden("You belong to no tenant. Ask for an invitation."))
        first_open = min(tenants, key=lambda t: bool(t.suspended_at or t.delete_after))
        return redirect("console:overview", first_open.slug)


class Overview(Page):
    title = "Overview"
    section = "overview"
    template = "console/overview.html"

    def context(self) -> dict[str, Any]:
        actor = self.actor
        most_used = activity.most_used(actor=actor, limit=_SHOWN)
        usage.note_given(actor, "list", most_used)
        context = {
            "is_empty": not matching_memories(actor, MemoryFilter()).exists(),
            "api": self.absolute("/api/v1"),
            "mcp": self.absolute(COMPACT_PATH),
            "most_used": most_used,
            "waiting": self._waiting(),
        }
        if self.may(Right.OVERSEE):
            charts = activity_charts(actor, self.request.GET.get("span"))
            fruitless = activity.fruitless_searches(actor=actor, since=charts["since"])[:_SHOWN]
            context |= charts | {"fruitless": fruitless, "jobs": backlog.by_kind(actor=actor)}
        return context

    def _waiting(self) -> list[tuple[str, int, str]]:
        cards, agents = selectors.cards(self.actor), visible_agents(self.actor)
        held, flagged = (review_queue(actor=self.actor, flagged=f) for f in (False, True))
        quarantined = cards.filter(status=Status.QUARANTINED)
        lists: list[tuple[str, QuerySet[Any], str, str]] = [
            ("Skills to review", cards.filter(status__in=TO_REVIEW), "skills", ""),
            ("Quarantined skills", quarantined, "skills", "?show=quarantined"),
            ("Memories on hold", held, "queue", ""),
            ("Suspect memories let through", flagged, "queue", "?show=flagged"),
            ("Agents with trust 0", agents.filter(trust_level=0), "agents", "?trust=0"),
        ]
        return [(label, rows.count(), self.url(page) + query) for label, rows, page, query in lists]


class RetryJobs(FormPage):
    title = "Retry background work"
    section = "overview"
    intro = "Jobs that failed, or that wait for a provider, are tried again now."
    submit = "Retry"

    def act(self, form: Form) -> HttpResponse:
        return self.done(f"{backlog.retry(actor=self.actor)} jobs are due now.", self.back())

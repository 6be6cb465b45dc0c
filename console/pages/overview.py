from itertools import zip_longest
from typing import Any, cast

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views import View

from briefings.digests import Digest, Item, digest_of
from briefings.usage import quotas
from briefings.waiting import waiting_for
from console.charts import activity_charts
from console.errors import error_page
from console.forms import Form
from console.rights import Right
from console.views import FormPage, Page
from core.errors import Forbidden
from governance.oauth.resources import COMPACT_PATH
from memory import activity, usage
from memory.filters import MemoryFilter, matching_memories
from tenants import backlog
from tenants.people import roles, sign_up
from tenants.people.models import Person
from tenants.services import all_tenants

_SHOWN = 5
_LATELY = 7
_KINDS = {
    "facts": "Learned",
    "changes": "Changed",
    "decisions": "Decided",
    "failures": "Failed",
    "skills": "New skill",
}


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
        usage.note_given(actor, "list", [memory for memory, _ in most_used])
        week = digest_of(actor, period="week", only=_KINDS, limit=_LATELY, newest_first=True)
        context = {
            "is_empty": not matching_memories(actor, MemoryFilter()).exists(),
            "api": self.absolute("/api/v1"),
            "mcp": self.absolute(COMPACT_PATH),
            "week": week,
            "lately": _lately(week),
            "most_used": most_used,
            "latest_searches": activity.LATEST_SEARCHES,
            "waiting": [(each, self.url(each.page) + each.query) for each in waiting_for(actor)],
        }
        if self.may(Right.OVERSEE):
            context |= activity_charts(actor, asked=None)
            context |= {"quotas": quotas(actor=actor), "jobs": backlog.by_kind(actor=actor)}
        return context


def _lately(week: Digest) -> list[tuple[str, Item]]:
    """The newest of each kind take turns, so that a flood of facts hides no failure."""
    changed = next(section for section in week.sections if section.name == "changes").items
    told = {each.memory_id for item in changed for each in (item, item.replaced_by) if each}
    columns = [
        [
            (_KINDS[section.name], item)
            for item in section.items
            if section.name == "changes" or item.memory_id not in told
        ]
        for section in week.sections
    ]
    in_turns = [row for rows in zip_longest(*columns) for row in rows if row][:_LATELY]
    return sorted(in_turns, key=lambda row: row[1].at, reverse=True)


class RetryJobs(FormPage):
    title = "Retry background work"
    section = "overview"
    intro = "Jobs that failed, or that wait for a provider, are tried again now."
    submit = "Retry"

    def act(self, form: Form) -> HttpResponse:
        return self.done(f"{backlog.retry(actor=self.actor)} jobs are due now.", self.back())

from dataclasses import dataclass
from typing import Any, Self
from uuid import UUID

from django import forms
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from audit.selectors import AuditFilter, audit_entries, with_names
from briefings.trust.records import waiting_proposals
from console.charts import activity_charts
from console.forms import Amendment, Form, RevealRights
from console.pages.trust import TRUST, record_context
from console.pickers import FleetField
from console.rights import Right
from console.views import FormPage, Page
from core.schema import validated
from governance import agents
from governance.api.agents import TrustChange
from governance.installations import InstallationReply
from lifecycle.rollback.services import all_rollbacks, require_known
from memory.filters import MemoryFilter, matching_memories
from skills.presence.status import installations_of
from tenants.keys import tenant_keys
from tenants.models import KeyKind


class AgentFilterForm(Form):
    name = forms.CharField(required=False)
    fleet = forms.CharField(required=False)
    trust = forms.TypedChoiceField(required=False, choices=TRUST, coerce=int)


@dataclass(frozen=True)
class Presence:
    """An agent's installations in one row of a table."""

    latest: InstallationReply
    others: int
    skills_behind: int | None

    @classmethod
    def of(cls, installations: list[InstallationReply]) -> Self | None:
        """A laptop that is gone for good must not mark a running agent as behind for ever."""
        if not installations:
            return None
        shown = [each for each in installations if each.alive] or installations[:1]
        behind = [each.skills_behind for each in shown if each.skills_behind is not None]
        return cls(shown[0], len(shown) - 1, max(behind, default=None))


class Agents(Page):
    title = "Agents and fleets"
    section = "agents"
    template = "console/agents/list.html"

    def context(self) -> dict[str, Any]:
        everyone, form = agents.visible_agents(self.actor), AgentFilterForm(self.request.GET)
        form.is_valid()
        lookups = {"name": "agent_id__icontains", "fleet": "fleet_id", "trust": "trust_level"}
        found = everyone.filter(**{lookups[name]: value for name, value in form.given().items()})
        proposed: dict[UUID, int] = {}
        if self.may(Right.OVERSEE):
            proposed = dict(waiting_proposals(actor=self.actor).values_list("agent", "to_level"))
        if is_narrowed := bool(self.request.GET.get("proposed")):
            found = found.filter(id__among=proposed)
        listed = self.paged(found)
        written = matching_memories(self.actor, MemoryFilter()).filter(
            parent=None, agent_id__in=[agent.agent_id for agent in listed]
        )
        counts = written.values("agent_id").annotate(count=Count("id"), last_at=Max("created_at"))
        by_agent = {row["agent_id"]: row for row in counts}
        fleets = everyone.exclude(fleet_id=None).values("fleet_id").annotate(agents=Count("id"))
        running = installations_of(self.actor, listed)
        return {
            "agents": [
                (
                    agent,
                    by_agent.get(agent.agent_id),
                    Presence.of(running.get(agent.id, [])),
                    proposed.get(agent.id),
                )
                for agent in listed
            ],
            "listed": listed,
            "fleets": fleets.order_by("fleet_id")[:40],
            "is_filtered": is_narrowed or bool(form.given()),
        }


class OfAnAgent(Page):
    section = "agents"

    def load(self) -> None:
        self.agent = agents.access_agent(self.actor, self.kwargs["agent_id"])

    def back(self) -> str:
        return self.url("agent", self.agent.agent_id)


class AgentPage(OfAnAgent):
    template = "console/agents/agent.html"

    def load(self) -> None:
        self.title = self.kwargs["agent_id"]
        self.is_deleted = not agents.visible_agents(self.actor).filter(agent_id=self.title).exists()
        if self.is_deleted and self.may(Right.OVERSEE):
            require_known(actor=self.actor, agent_id=self.title)
        else:
            super().load()

    def get(self, request: HttpRequest) -> HttpResponseBase:
        return redirect(self.url("rollback", self.title)) if self.is_deleted else self.show()

    def context(self) -> dict[str, Any]:
        actor, agent_id = self.actor, self.agent.agent_id
        context: dict[str, Any] = {"agent": self.agent, "trust": TRUST[self.agent.trust_level]}
        context["installations"] = installations_of(actor, [self.agent]).get(self.agent.id)
        if not self.may(Right.OVERSEE):
            return context
        entries = audit_entries(actor=actor, filters=AuditFilter(agent_id=agent_id))
        keys = tenant_keys(actor=actor, kind=KeyKind.AGENT).filter(agent_id=agent_id)
        context |= record_context(actor, agent_id)
        context |= activity_charts(actor, self.request.GET.get("span"), agent_id)
        return context | {
            "listed": self.paged(keys.reverse()),
            "entries": with_names(entries.order_by("-seq")[:10]),
            "rollbacks": all_rollbacks(actor=actor).filter(agent_id=agent_id)[:10],
        }


class RightsForm(Amendment, RevealRights):
    trust_level = forms.TypedChoiceField(
        label="Trust", choices=TRUST, coerce=int, widget=forms.RadioSelect
    )
    fleet_id = FleetField(
        label="Home fleet", may_be_new=True, help_text="Pick one, or name a new one."
    )
    reads_all_users = forms.BooleanField(
        label="Reads across end users",
        required=False,
        help_text="When it names no user, it reads every user's memories. That is audited.",
    )


class ChangeRights(OfAnAgent, FormPage):
    form_class = RightsForm
    intro = "A change holds from the agent's next request."

    def load(self) -> None:
        super().load()
        self.title = f"Rights of {self.agent}"

    def initial(self) -> dict[str, Any]:
        return {
            name: getattr(self.agent, name)
            for name in RightsForm.base_fields
            if hasattr(self.agent, name)
        }

    def act(self, form: Form) -> HttpResponse:
        given = form.given() | {n: form.cleaned_data[n] for n in ("reads_all_users", "reveals")}
        changes = validated(TrustChange, given).model_dump(exclude={"tenant_id"})
        agents.change_agent(actor=self.actor, agent_id=self.agent.agent_id, **changes)
        return self.done("Saved.", self.back())


class DeleteAgent(OfAnAgent, FormPage):
    intro = "Its keys stop working at once, and for good. What it wrote can still be rolled back."
    submit = "Delete"
    is_dangerous = True

    def load(self) -> None:
        super().load()
        self.title = f"Delete {self.agent}?"

    def act(self, form: Form) -> HttpResponse:
        agents.delete_agent(actor=self.actor, agent_id=self.agent.agent_id)
        return self.done(f"Deleted {self.agent}.", self.url("agents"))

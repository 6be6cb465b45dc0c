"""An agent's record, the rows behind it, and the decision on a proposal."""

from typing import Any, NamedTuple

from django import forms
from django.http import HttpResponse

from briefings.trust import records, rules
from briefings.trust.evidence import Sort
from console.forms import Form
from console.rights import Right
from console.views import FormPage, Page
from core.actor import Actor
from governance import access
from governance.agents import access_agent
from memory import usage
from memory.selectors import readable_memories

TRUST = {
    0: "0, restricted: may do nothing",
    1: "1, standard: reads and writes in its fleet",
    2: "2, cross-fleet: also reads other fleets",
    3: "3, admin: also changes any shared memory",
}
_LABELS = {
    Sort.FOUND: "Found by others",
    Sort.SUCCESS: "Used with success",
    Sort.PARTIAL: "Used with partial success",
    Sort.FAILURE: "Used in a failure",
    Sort.CORRECTED: "Corrected",
    Sort.HELD: "Held for review",
    Sort.REJECTED: "Rejected",
    Sort.ROLLED_BACK: "Rolled back",
}


class Figure(NamedTuple):
    sort: str
    label: str
    memories: int
    agents: int


def record_context(actor: Actor, agent_id: str) -> dict[str, Any]:
    record = records.record_of(actor=actor, agent_id=agent_id)
    figures = [
        Figure(sort, label, rules.memories_in(pieces), rules.agents_in(pieces))
        for sort, label in _LABELS.items()
        for pieces in [record.evidence[sort]]
    ]
    tier = record.proposal and TRUST[record.proposal.trust_level]
    return {"record": record, "figures": figures, "days": rules.WINDOW.days, "proposed_tier": tier}


class Evidence(Page):
    section = "agents"
    template = "console/briefings/evidence.html"
    right = Right.OVERSEE

    def load(self) -> None:
        self.record_of_agent = records.record_of(actor=self.actor, agent_id=self.kwargs["agent_id"])
        self.title = f"Record of {self.record_of_agent.agent}"

    def context(self) -> dict[str, Any]:
        show = self.request.GET.get("show", "")
        sort = Sort(show) if show in _LABELS else Sort.SUCCESS
        listed = self.paged(self.record_of_agent.evidence[sort])
        readable = readable_memories(self.actor, include_deleted=True)
        found = readable.in_bulk([piece.memory_id for piece in listed])
        # A private memory is opened by its id, and never read in a list.
        titled = {
            id: m for id, m in found.items() if access.allows(self.actor, access.Action.BROWSE, m)
        }
        usage.note_given(self.actor, "list", list(titled.values()))
        return {
            "agent": self.record_of_agent.agent,
            "days": rules.WINDOW.days,
            "tabs": {str(name): label for name, label in _LABELS.items()},
            "tab": sort,
            "listed": listed,
            "rows": [
                (each, each.memory_id in found, titled.get(each.memory_id)) for each in listed
            ],
        }


class DecisionForm(Form):
    decision = forms.ChoiceField(choices={"accept": "Accept", "decline": "Decline"})
    trust_level = forms.IntegerField(widget=forms.HiddenInput)


class DecideTrust(FormPage):
    """The agent's page has this form too. A refusal comes back here, with what is proposed now."""

    section = "agents"
    template = "console/briefings/decide.html"
    form_class = DecisionForm

    def load(self) -> None:
        self.agent = access_agent(self.actor, self.kwargs["agent_id"])
        self.title = f"Trust of {self.agent}"

    def context(self) -> dict[str, Any]:
        return {"agent": self.agent} | record_context(self.actor, self.agent.agent_id)

    def act(self, form: Form) -> HttpResponse:
        agent = records.decide(actor=self.actor, agent_id=self.agent.agent_id, **form.given())
        said = f"{agent} now has trust {agent.trust_level}."
        if form.cleaned_data["decision"] == "decline":
            said = f"Declined. Nothing is proposed for {agent} for {rules.QUIET.days} days."
        return self.done(said, self.url("agent", agent.agent_id))

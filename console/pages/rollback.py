from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone

from console.forms import Form, Moment
from console.pages.agents import OfAnAgent
from console.rights import Right
from console.views import FormPage, one
from core.actor import Trust
from governance.agents import change_agent
from lifecycle.rollback import services

_SHOWN = 25


class RollbackForm(Form):
    since = Moment(label="Since (UTC)")
    restrict = forms.BooleanField(required=False)


class RollBack(OfAnAgent, FormPage):
    """GET previews, and POST runs it."""

    template = "console/agents/rollback.html"
    right = Right.OVERSEE
    post_right = Right.MANAGE
    form_class = RollbackForm

    def load(self) -> None:
        super().load()
        self.title = f"Roll back {self.agent}"

    def get(self, request: HttpRequest) -> HttpResponseBase:
        yesterday = f"{timezone.now() - timedelta(days=1):%Y-%m-%dT%H:%M:00}"
        form = RollbackForm({"since": request.GET.get("since", yesterday)})
        return self.show(form=form, **(self._preview(form) if form.is_valid() else {}))

    def _preview(self, form: Form) -> dict[str, Any]:
        since = form.cleaned_data["since"]
        report = services.preview_rollback(
            actor=self.actor, agent_id=self.agent.agent_id, since=since
        )
        impact = report.impact
        groups: list[tuple[str, str, list[Any]]] = [
            ("It wrote", "These are withdrawn.", [(m, "") for m in impact.written]),
            ("Derived from those", "These are withdrawn too.", [(m, "") for m in impact.derived]),
            (
                "It changed, replaced or deleted",
                "These are put back as they were.",
                [(r.memory, "") for r in impact.reversals],
            ),
            ("Left alone", "Others have worked on these since.", list(impact.kept.items())),
        ]
        others = {"Keystones": report.keystones, "Skills": report.parts["skills"]}
        links = len(report.parts["links"])
        stated = len(report.parts["entities"]) + len(report.parts["relations"])
        weights = len(report.parts["weights"])
        claims = len(report.parts["claims"])
        return {
            "report": report,
            "groups": [
                (title, note, rows[:_SHOWN], len(rows)) for title, note, rows in groups if rows
            ],
            "others": {title: names for title, names in others.items() if names},
            "weights": weights,
            "links": links,
            "stated": stated,
            "claims": claims,
            "has_effect": bool(
                impact.withdrawn
                or impact.reversals
                or report.keystones
                or any(report.parts.values())
            ),
        }

    def act(self, form: Form) -> HttpResponse:
        agent_id = self.agent.agent_id
        # First, so that it writes nothing more while its work is taken back.
        if form.cleaned_data["restrict"]:
            change_agent(actor=self.actor, agent_id=agent_id, trust_level=Trust.RESTRICTED.value)
        impact = services.roll_back(
            actor=self.actor, agent_id=agent_id, since=form.cleaned_data["since"]
        ).impact
        said = f"Rolled back: {len(impact.withdrawn)} withdrawn, {len(impact.reversals)} put back."
        return self.done(said, self.back())


class Undo(FormPage):
    section = "agents"
    submit = "Undo the rollback"
    intro = (
        "What it withdrew comes back, and what it put back is changed again. Later work is "
        "left alone, and so is the agent's trust."
    )

    def load(self) -> None:
        rollbacks = services.all_rollbacks(actor=self.actor)
        self.rollback = one(rollbacks.filter(id=self.kwargs["rollback_id"]), "rollback")
        self.title = f"Undo the rollback of {self.rollback.agent_id}?"

    def back(self) -> str:
        return self.url("agent", self.rollback.agent_id)

    def act(self, form: Form) -> HttpResponse:
        _, kept = services.undo_rollback(actor=self.actor, rollback_id=self.rollback.id)
        if kept:
            messages.warning(self.request, f"{len(kept)} memories have changed since, and stay so.")
        return self.done("The rollback is undone.", self.back())

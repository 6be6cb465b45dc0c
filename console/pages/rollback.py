from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from console.forms import Form, Moment
from console.previews import PreviewedPage
from console.rights import Right
from core.actor import Actor, Trust
from governance.agents import change_agent, visible_agents
from lifecycle.rollback import services


class RollbackForm(Form):
    since = Moment(label="Since (UTC)")
    until = Moment(label="Until (UTC)", required=False)
    restrict = forms.BooleanField(required=False)


class RollBack(PreviewedPage):
    """It also reaches an agent that has been deleted."""

    section = "agents"
    template = "console/agents/rollback.html"
    preview_template = None
    right = Right.OVERSEE
    post_right = Right.MANAGE
    form_class = RollbackForm

    def load(self) -> None:
        self.agent_id = self.kwargs["agent_id"]
        services.require_known(actor=self.actor, agent_id=self.agent_id)
        self.exists = visible_agents(self.actor).filter(agent_id=self.agent_id).exists()
        self.title = f"Roll back {self.agent_id}"

    def back(self) -> str:
        return self.url("agent", self.agent_id) if self.exists else self.url("changes")

    def get(self, request: HttpRequest) -> HttpResponseBase:
        yesterday = f"{timezone.now() - timedelta(days=1):%Y-%m-%dT%H:%M:00}"
        form = RollbackForm({"since": yesterday, "restrict": "on"} | request.GET.dict())
        return self.preview(form) if form.is_valid() else self.show(form=form)

    def asked(self, form: Form) -> dict[str, Any]:
        return {name: form.cleaned_data[name] for name in ("since", "until")}

    def act(self, form: Form) -> HttpResponseBase:
        sent = self.request.POST
        if "only_preview" in sent or sent.get("previewed") != str(self.asked(form)):
            return self.preview(form)
        # First, so that it writes nothing more while its work is taken back.
        if form.cleaned_data["restrict"] and self.exists:
            change_agent(
                actor=self.actor, agent_id=self.agent_id, trust_level=Trust.RESTRICTED.value
            )
        return super().act(form)

    def change(self, actor: Actor, form: Form) -> str:
        done = services.roll_back(actor=actor, agent_id=self.agent_id, **self.asked(form))
        self.previewed, self.kept, self.readers = str(self.asked(form)), done.kept, done.readers()
        withdrawn = len(done.written) + len(done.derived)
        return f"Rolled back: {withdrawn} withdrawn, {len(done.restored)} put back."

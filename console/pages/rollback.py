from datetime import timedelta

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from audit.changes.journal import as_one, new_change
from audit.models import Kind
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

    def act(self, form: Form) -> HttpResponseBase:
        sent = self.request.POST
        if "only_preview" in sent:
            return self.preview(form)
        if sent.get("previewed") != str(self.asked(form)):
            messages.warning(self.request, "Nothing was done yet. This previews what you changed.")
            return self.preview(form)
        response = super().act(form)
        # An agent that keeps writing would make every preview stale.
        if response.status_code == 409 and self._stop(self.actor, form):
            messages.warning(self.request, "Its trust is now 0. That is a change of its own.")
            return self.preview(form, status=409)
        return response

    def _stop(self, actor: Actor, form: Form) -> bool:
        if is_wanted := bool(form.cleaned_data["restrict"] and self.exists):
            change_agent(actor=actor, agent_id=self.agent_id, trust_level=Trust.RESTRICTED.value)
        return is_wanted

    def change(self, actor: Actor, form: Form) -> str:
        period = {name: form.cleaned_data[name] for name in ("since", "until")}
        with as_one(new_change(actor, Kind.ROLLBACK)):
            done = services.roll_back(actor=actor, agent_id=self.agent_id, **period)
            self._stop(actor, form)
        self.previewed, self.kept, self.readers = str(self.asked(form)), done.kept, done.readers()
        withdrawn = len(done.written) + len(done.derived)
        return f"Rolled back: {withdrawn} withdrawn, {len(done.restored)} put back."

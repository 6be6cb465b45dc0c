"""The operator's pages for sign-up, mail and the server's log."""

from typing import Any

from django import forms
from django.db.models import Q
from django.http import HttpResponse

from console.forms import Amendment, Form, any_of
from console.views import FormPage, Page
from tenants import plans, server_log
from tenants.models import Act
from tenants.people import outbox, sign_up


class TermsForm(Amendment):
    is_open = forms.BooleanField(label="Sign-up is open", required=False)
    plan = forms.ChoiceField(required=False, help_text="The plan that each new tenant is put on.")
    tenants_per_day = forms.IntegerField(
        label="New tenants a day, at most", min_value=1, max_value=100_000
    )


class SignUpAndMail(FormPage):
    title = "Sign-up and mail"
    section = "sign_up"
    template = "console/operator/sign_up.html"
    form_class = TermsForm
    intro = "While sign-up is open, anyone who verifies an address gets one tenant, as its owner."

    def context(self) -> dict[str, Any]:
        return {"sends_mail": outbox.is_on(), "listed": self.paged(outbox.unsent(actor=self.actor))}

    def initial(self) -> dict[str, Any]:
        if (terms := sign_up.terms()) is None:
            return {"is_open": False, "tenants_per_day": sign_up.TENANTS_PER_DAY}
        return {"is_open": True, "plan": terms.plan_id, "tenants_per_day": terms.tenants_per_day}

    def make_form(self, data: Any) -> Form:
        form = super().make_form(data)
        names = plans.all_plans(actor=self.actor).values_list("name", flat=True)
        prompt = "Pick a plan" if names else "Make one under Plans first"
        form.fields["plan"].choices = any_of(names, prompt)  # type: ignore[attr-defined]
        return form

    def act(self, form: Form) -> HttpResponse:
        given = dict(form.cleaned_data)
        if not given.pop("is_open"):
            sign_up.close(actor=self.actor)
            return self.done("Sign-up is closed.", self.back())
        sign_up.open_up(actor=self.actor, **given)
        return self.done(f"Sign-up is open, at {self.absolute('/console/sign-up/')}", self.back())


class LogFilter(Form):
    name = forms.CharField(label="Person, plan or tenant", required=False)
    act = forms.ChoiceField(label="Event", choices=any_of(Act.choices), required=False)


class ServerLog(Page):
    title = "Server log"
    section = "server_log"
    template = "console/operator/log.html"

    def context(self) -> dict[str, Any]:
        form, events = LogFilter(self.request.GET), server_log.events(actor=self.actor)
        given = form.given() if form.is_valid() else {}
        if name := given.get("name"):
            events = events.filter(Q(subject__icontains=name) | Q(by__icontains=name))
        if act := given.get("act"):
            events = events.filter(act=act)
        return {"form": form, "is_filtered": bool(given), "listed": self.paged(events)}

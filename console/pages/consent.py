"""Where a person lets an OAuth client act as an agent."""

from typing import Any, cast

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views import View

from console.errors import error_page
from console.forms import Form
from console.views import FormPage
from core.actor import Trust
from core.errors import FleetloreError, Forbidden
from core.schema import Input, UserId, validated
from governance.agents import visible_agents
from governance.models import Agent
from governance.oauth.authorization_request import AuthorizationRequest, Unanswerable
from governance.oauth.grants import grant
from tenants.models import Tenant
from tenants.people import roles
from tenants.people.models import Person
from tenants.services import all_tenants


class ChooseTenant(View):
    def get(self, request: HttpRequest) -> HttpResponse:
        try:
            tenants = _open_to(cast(Person, request.user))
            asked = AuthorizationRequest.of(request)
        except Unanswerable as error:
            # No redirect: anyone can register an address, and could have us send people there.
            wrong = {"title": "The client's request is wrong", "error": error}
            return render(request, "console/consent/wrong.html", wrong, status=error.status)
        except FleetloreError as error:
            return error_page(request, error)
        query = request.GET.urlencode()
        links = {t.slug: f"{reverse('console:consent', args=[t.slug])}?{query}" for t in tenants}
        if len(tenants) == 1:
            return redirect(links[tenants[0].slug])
        context = {"title": "Choose a tenant", "asked": asked, "links": links.items()}
        return render(request, "console/consent/tenants.html", context)


def _open_to(person: Person) -> list[Tenant]:
    if person.is_operator:
        own = list(all_tenants(actor=roles.as_operator(person)))
    else:
        own = [m.tenant for m in roles.memberships_of(person) if m.role in roles.ISSUING_ROLES]
    if not (tenants := [t for t in own if not (t.suspended_at or t.delete_after)]):
        raise Forbidden("Connecting a client needs the admin role in an active tenant.")
    return tenants


class ConsentForm(Form):
    agent_id = forms.ChoiceField(
        label="Act as", help_text="The client gets all that this agent may read and change."
    )
    user_id = forms.CharField(
        label="Only for this end user",
        required=False,
        help_text="Without one, the client can name any of the agent's end users.",
    )
    read_only = forms.BooleanField(label="It can only read", required=False)


class _Binding(Input):
    user_id: UserId | None = None


def _described(agent: Agent) -> str:
    trust = Trust(agent.trust_level).name.lower().replace("_", "-")
    fleet = f"fleet {agent.fleet_id}" if agent.fleet_id else "no fleet"
    return f"{agent.agent_id} ({fleet}, {trust} trust)"


class Consent(FormPage):
    title = "Connect a client?"
    section = "agents"
    template = "console/consent/consent.html"

    def load(self) -> None:
        self.asked = AuthorizationRequest.of(self.request)
        self.agents = list(visible_agents(self.actor))

    def context(self) -> dict[str, Any]:
        return {"asked": self.asked, "agents": self.agents}

    def make_form(self, data: Any) -> Form:
        form = ConsentForm(data, initial={"read_only": not self.asked.may_write})
        form.fields["read_only"].disabled = not self.asked.may_write
        choices = [("", "Choose an agent"), *((a.agent_id, _described(a)) for a in self.agents)]
        cast(forms.ChoiceField, form.fields["agent_id"]).choices = choices
        return form

    def post(self, request: HttpRequest) -> HttpResponseBase:
        if "deny" in request.POST:
            return self._return(error="access_denied")
        return super().post(request)

    def act(self, form: Form) -> HttpResponse:
        chosen = form.cleaned_data
        code = grant(
            actor=self.actor,
            asked=self.asked,
            agent_id=chosen["agent_id"],
            read_only=chosen["read_only"],
            user_id=validated(_Binding, {"user_id": chosen["user_id"] or None}).user_id,
        )
        return self._return(code=code)

    def _return(self, **answer: str) -> HttpResponse:
        """No redirect, since browsers hold each that follows a form to the CSP's `form-action`."""
        url = self.asked.callback.url(**answer)
        page = self.show("console/consent/leaving.html", url=url, asked=self.asked)
        page["Refresh"] = f"0; url={url}"
        return page

from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpResponse

from console.forms import Form, Moment
from console.pages.agents import OfAnAgent
from console.pages.trust import TRUST
from console.pickers import FleetField
from console.rights import Right
from console.views import FormPage, Page
from core.actor import Trust
from core.errors import Invalid, NotFound
from core.schema import validated
from governance.agents import provision_agent, visible_agents
from governance.api import keys as api
from governance.oauth.resources import COMPACT_PATH
from tenants import keys
from tenants.models import KeyKind


class KeyForm(Form):
    label = forms.CharField(required=False, help_text="Such as where the key is kept.")
    expires_at = Moment(label="Expires (UTC)", required=False)
    read_only = forms.BooleanField(label="It can only read", required=False)


class AgentForm(KeyForm):
    agent_id = forms.CharField(label="Agent", help_text="A name, such as deploy-bot.")
    initial_fleet = FleetField(
        may_be_new=True, help_text="Its agents share what they write. Pick one, or name a new one."
    )
    initial_trust = forms.TypedChoiceField(
        label="Trust", choices=TRUST, coerce=int, initial=1, widget=forms.RadioSelect
    )

    field_order = ["agent_id", "initial_fleet", "initial_trust"]


class TenantKeys(Page):
    title = "Tenant keys"
    section = "tenant_keys"
    template = "console/agents/tenant_keys.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        issued = keys.tenant_keys(actor=self.actor, kind=KeyKind.TENANT)
        return {"listed": self.paged(issued.reverse())}


class IssuesAKey(FormPage):
    section = "tenant_keys"
    form_class: type[Form] = KeyForm
    submit = "Issue the key"

    def show_key(self, issued: keys.IssuedKey) -> HttpResponse:
        agent_id, end = issued.key.agent_id, issued.key.expires_at
        lasts = f"It expires on {end:%Y-%m-%d at %H:%M} UTC." if end else "It never expires."
        return self.show_once(
            f"The key of {agent_id}" if agent_id else "The tenant's new key",
            issued.raw,
            f"Copy it now. Fleetlore keeps only a hash, and cannot show it again. {lasts}",
            api=self.absolute("/api/v1") if agent_id else None,
            mcp=self.absolute(COMPACT_PATH),
            onward=self.url("agent", agent_id) if agent_id else self.url("tenant_keys"),
        )

    def provision(self, fields: dict[str, Any]) -> HttpResponse:
        asked = validated(api.NewAgentKey, fields)
        rights: dict[str, Any] = {
            "trust": Trust(asked.initial_trust),
            "fleet_id": asked.initial_fleet,
        }
        made = provision_agent(actor=self.actor, agent_id=asked.agent_id, **rights, **asked.terms())
        return self.show_key(made.issued)


class NewKey(IssuesAKey):
    title = "New tenant key"
    intro = (
        "A tenant key administers this tenant, and can act as any agent. Never give one to an"
        " agent."
    )

    def act(self, form: Form) -> HttpResponse:
        terms = validated(api.NewKey, form.given()).terms()
        return self.show_key(keys.issue_key(actor=self.actor, **terms))


class NewAgent(IssuesAKey):
    title = "Connect an agent"
    section = "agents"
    form_class = AgentForm

    def act(self, form: Form) -> HttpResponse:
        if visible_agents(self.actor).filter(agent_id=form.cleaned_data["agent_id"]).exists():
            raise Invalid.field("agent_id", "This agent exists. Issue it a key from its own page.")
        return self.provision(form.given())


class NewAgentKey(OfAnAgent, IssuesAKey):
    def load(self) -> None:
        super().load()
        self.title = f"New key for {self.agent}"

    def act(self, form: Form) -> HttpResponse:
        return self.provision(form.given() | {"agent_id": self.agent.agent_id})


class OfAKey(IssuesAKey):
    def load(self) -> None:
        own = (
            keys.tenant_keys(actor=self.actor, kind=kind)
            for kind in (KeyKind.AGENT, KeyKind.TENANT)
        )
        found = [key for each in own for key in each.filter(id=self.kwargs["key_id"])]
        if not found:
            raise NotFound("No such key.")
        self.key, self.kind = found[0], KeyKind(found[0].kind)
        self.section = "agents" if self.key.agent_id else "tenant_keys"
        self.title = f"{self.submit} {self.key} of {self.key.agent_id or 'the tenant'}?"

    def back(self) -> str:
        return self.url("agent", self.key.agent_id) if self.key.agent_id else super().back()


class GraceForm(Form):
    grace = forms.TypedChoiceField(
        label="The old key stops working",
        coerce=int,
        choices={0: "At once", 1: "In an hour", 24: "In a day", 168: "In a week"},
    )
    expires_at = Moment(
        label="The new key expires (UTC)",
        required=False,
        help_text="Leave it empty for a key that never expires.",
    )


class Rotate(OfAKey):
    form_class = GraceForm
    submit = "Rotate"

    def load(self) -> None:
        super().load()
        end = self.key.expires_at
        self.intro = "A new key with the same rights takes its place. " + (
            f"The old one expires on {end:%Y-%m-%d at %H:%M} UTC."
            if end
            else "The old one has no expiry."
        )

    def initial(self) -> dict[str, Any]:
        return {"expires_at": keys.renewed_expiry(self.key)}

    def act(self, form: Form) -> HttpResponse:
        issued = keys.rotate_key(
            actor=self.actor,
            kind=self.kind,
            key_id=self.key.id,
            grace=timedelta(hours=form.cleaned_data["grace"]),
            expires_at=form.cleaned_data["expires_at"],
        )
        return self.show_key(issued)


class Revoke(OfAKey):
    form_class = Form
    submit = "Revoke"
    intro = "Whatever uses this key loses access at once. This cannot be undone."
    is_dangerous = True

    def act(self, form: Form) -> HttpResponse:
        keys.revoke_key(actor=self.actor, kind=self.kind, key_id=self.key.id)
        return self.done(f"Revoked {self.key}", self.back())

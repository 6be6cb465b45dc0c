from typing import Any

from django import forms
from django.http import HttpResponse

from console.forms import Amendment, Form, LongText
from console.pages.policies import PolicyTab
from console.pickers import AgentField, FleetField
from console.views import FormPage, one
from core.errors import Invalid
from core.schema import validated
from governance import keystones
from governance.models import Keystone


class Keystones(PolicyTab):
    tab = "keystones"
    template = "console/policies/keystones.html"

    def context(self) -> dict[str, Any]:
        return super().context() | {"listed": self.paged(keystones.all_rules(actor=self.actor))}


class KeystoneForm(Amendment):
    doc_id = forms.CharField(label="Slug", help_text="Lower-case letters, digits and hyphens.")
    title = forms.CharField()
    content = LongText(label="Rule")
    weight = forms.ChoiceField(
        choices={"high": "High", "med": "Medium", "low": "Low"}, initial="med"
    )
    fleet_id = FleetField(label="Only for this fleet", none="Every fleet")
    agent_id = AgentField(
        label="Only for this agent",
        none="Every agent",
        help_text="It holds in whatever fleet the agent is.",
    )


class OfAKeystone(FormPage):
    section = "redaction"
    keystone: Keystone | None = None

    def load(self) -> None:
        if "doc_id" in self.kwargs:
            rules = keystones.all_rules(actor=self.actor)
            self.keystone = one(rules.filter(doc_id=self.kwargs["doc_id"]), "keystone")

    def back(self) -> str:
        return self.url("keystones")


class SetKeystone(OfAKeystone):
    title = "Keystone"
    form_class = KeystoneForm
    intro = "A rule that agents are given whole, without searching for it."

    def initial(self) -> dict[str, Any]:
        if self.keystone is None:
            return {}
        weights = {number: name for name, number in keystones.WEIGHTS.items()}
        stored = {name: getattr(self.keystone, name) for name in KeystoneForm.base_fields}
        fleet_id = self.keystone.fleet_id if self.keystone.scope == "fleet" else None
        return stored | {"weight": weights[self.keystone.weight], "fleet_id": fleet_id}

    def make_form(self, data: Any) -> Form:
        form = super().make_form(data)
        form.fields["doc_id"].disabled = self.keystone is not None
        return form

    def act(self, form: Form) -> HttpResponse:
        given, rules = form.given(), keystones.all_rules(actor=self.actor)
        if not self.keystone and rules.filter(doc_id=given["doc_id"]).exists():
            raise Invalid.field("doc_id", "Another keystone has this slug.")
        if "agent_id" in given:
            given.pop("fleet_id", None)
        scope = "agent" if "agent_id" in given else "fleet" if "fleet_id" in given else "tenant"
        keystones.set_keystone(
            actor=self.actor, rule=validated(keystones.Rule, given | {"scope": scope})
        )
        return self.done("Saved.", self.back())


class DeleteKeystone(OfAKeystone):
    intro = "Agents are no longer given this rule."
    submit = "Delete"
    is_dangerous = True

    def load(self) -> None:
        super().load()
        self.title = f"Delete the keystone {self.keystone}?"

    def act(self, form: Form) -> HttpResponse:
        keystones.delete_keystone(actor=self.actor, doc_id=self.kwargs["doc_id"])
        return self.done("Deleted.", self.back())

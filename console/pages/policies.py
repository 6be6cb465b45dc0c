"""Pages that edit a part of the tenant's settings tree."""

import functools
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from briefings.usage import quotas
from console.forms import Amendment, Form
from console.navigation import POLICIES
from console.previews import PreviewedPage, by_thing
from console.rights import Right
from console.views import FormPage, Page
from core.actor import Actor
from core.tenancy import current_tenant
from memory.models import MemoryType
from tenants.limits import Rate, plan_limit
from tenants.settings import change_settings, read_settings


class PolicyTab(Page):
    title = "Policies"
    section = "redaction"
    right = Right.OVERSEE
    tab: str

    def context(self) -> dict[str, Any]:
        return {"tabs": [(name, label, self.url(name)) for name, label in POLICIES.items()]}


class SettingsPage(PolicyTab, FormPage):
    """A field's name is its path in the tree, joined by `__`. An empty one restores the default."""

    template = "console/policies/settings.html"
    post_right = Right.MANAGE

    def back(self) -> str:
        return self.url(self.tab)

    def initial(self) -> dict[str, Any]:
        tree: Any = read_settings(actor=self.actor).model_dump(mode="json")
        return {
            name: functools.reduce(lambda at, key: at.get(key), name.split("__"), tree)
            for name in self.form_class.base_fields
        }

    def make_form(self, data: Any) -> Form:
        form = super().make_form(data)
        for field in form.fields.values():
            field.disabled = not self.may(Right.MANAGE)
        return form

    def changes(self, form: Form) -> dict[str, Any]:
        """Only what was changed, so that the rest goes on following the defaults."""
        tree: dict[str, Any] = {}
        for name in form.changed_data:
            *path, leaf = name.split("__")
            functools.reduce(lambda at, key: at.setdefault(key, {}), path, tree)[leaf] = (
                form.cleaned_data[name]
            )
        return tree

    def act(self, form: Form) -> HttpResponse:
        change_settings(actor=self.actor, changes=self.changes(form))
        return self.done("Saved. It holds from the next request.", self.back())


def switch(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


def number(
    label: str, help_text: str = "", *, least: int = 1, most: int | None = None
) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, help_text=help_text, required=False, min_value=least, max_value=most
    )


class SafetyForm(Amendment):
    governance__poisoning__action = forms.ChoiceField(
        label="When a write looks like an attack on its readers",
        widget=forms.RadioSelect,
        choices={
            "flag": "Store it, marked as suspect",
            "hold": "Hold it for review",
            "refuse": "Refuse it",
            "off": "Do not scan",
        },
    )
    governance__poisoning__hold_below_trust = forms.TypedChoiceField(
        label="Also hold wide writes of",
        coerce=int,
        choices={
            0: "No agent",
            1: "Agents below trust 1",
            2: "Agents below trust 2",
            3: "Agents below trust 3",
            4: "Every agent",
        },
    )
    governance__poisoning__wide_from = forms.ChoiceField(
        label="A write is wide if it is shared with",
        choices={"scope_org": "The whole tenant", "scope_team": "A fleet or more"},
    )
    agents__require_agent_approval = switch(
        "New agents wait for approval",
        "One that a tenant key names for the first time gets trust 0.",
    )
    interviewer__enabled = switch(
        "Agents may submit whole transcripts", "Every event is kept, with personal data masked."
    )


class TrustForm(Amendment):
    agents__auto_trust_up_to = forms.TypedChoiceField(
        label="When an agent's record calls for another tier",
        widget=forms.RadioSelect,
        required=False,
        coerce=int,
        empty_value=None,
        choices={
            "": "Propose it, for an admin to accept",
            2: "Move it between trust 1 and 2, and propose the rest. Trust 2 reads every fleet",
            3: "Move it between trust 1 and 3. Trust 3 also changes any shared memory",
        },
        help_text="Each move is listed under Changes, and can be undone. Only a person moves an "
        "agent to or from trust 0.",
    )


class EarnedTrust(SettingsPage):
    tab = "trust"
    form_class = TrustForm


class Safety(SettingsPage):
    tab = "safety"
    form_class = SafetyForm


RetentionForm = type(
    "RetentionForm",
    (Amendment,),
    {
        **{
            f"retention__days_by_type__{kind}": number(label, most=36_500)
            for kind, label in MemoryType.choices
        },
        "retention__recall_log_days": number(
            "The recall log", "Left empty, it is 90 days.", most=36_500
        ),
    },
)


class Retention(SettingsPage, PreviewedPage):
    tab = "retention"
    form_class = RetentionForm
    intro = (
        "Days after which memories of a type are deleted. Leave one empty to keep them. A "
        "rule also applies, within moments, to what is stored already."
    )
    is_compact = True

    def get(self, request: HttpRequest) -> HttpResponseBase:
        return self.show(form=self.make_form(None))

    def asked(self, form: Form) -> object:
        return self.changes(form)

    def change(self, actor: Actor, form: Form) -> str:
        change_settings(actor=actor, changes=self.changes(form))
        return "Saved. It holds from the next request."

    def act(self, form: Form) -> HttpResponseBase:  # type: ignore[override]
        """Only a rule that would delete something is previewed."""
        if digest := self.request.POST.get("digest"):
            return self.confirm(form, digest)
        preview = self.foresee(form)
        if not (deleted := {each.thing_id for each in preview.effects if each.after == "deleted"}):
            return self.confirm(form, preview.digest)
        self.submit = (
            f"Save, and delete {len(deleted):,} {'memories' if len(deleted) > 1 else 'memory'}"
        )
        self.intro, self.is_dangerous = "Undoing the rule brings them back.", True
        return self.show(
            self.preview_template, form=form, digest=preview.digest, **by_thing(preview.effects)
        )


class UpkeepForm(Amendment):
    upkeep__contradictions = forms.ChoiceField(
        label="When a new memory seems to change a fact",
        widget=forms.RadioSelect,
        choices={
            "mark": "Label the old one as perhaps replaced, and retire it only if that is certain",
            "retire": "Retire the old one also if that is only likely",
            "flag": "Ask a person, if it is likely or certain",
            "off": "Do not look for changes",
        },
    )
    upkeep__evolve_notes = switch(
        "Link related notes", "They also learn tags from one another. Their words never change."
    )
    upkeep__nightly = forms.MultipleChoiceField(
        label="Every night at 02:00 UTC",
        widget=forms.CheckboxSelectMultiple,
        required=False,
        choices={"crystallize": "Merge true duplicates", "dream": "Consolidate shared episodes"},
    )


class Upkeep(SettingsPage):
    tab = "truth"
    form_class = UpkeepForm


class FactoryForm(Amendment):
    skills_factory__enabled = switch(
        "The skills factory is on",
        "Forge drafts skills, and no skill is served until a person approves it.",
    )
    skills_factory__sentinel__auto_promote_clean = switch(
        "Forge's drafts go live unreviewed if the scan finds nothing"
    )
    skills_factory__forge__min_cluster_size = number(
        "Successful runs that a draft needs", most=1000
    )
    skills_factory__forge__min_distinct_agents = number("Agents that a draft needs", most=1000)
    skills_factory__forge__freshness_window_days = number("Days for which a run counts", most=365)
    skills_factory__rejection_cooloff_days = number("Days of cool-off after a rejection", most=365)
    skills_factory__max_waiting_proposals = number("Waiting proposals for each agent", most=1000)
    skills_factory__proposal_expiry_days = number("Days until a proposal expires", most=365)
    skills_factory__stale_after_failing_agents = number(
        "Failing agents that make a skill stale", most=1000
    )


class Factory(SettingsPage):
    tab = "factory"
    form_class = FactoryForm


class Limits(PolicyTab):
    tab = "limits"
    template = "console/policies/limits.html"

    def context(self) -> dict[str, Any]:
        return super().context() | {
            "plan": current_tenant().plan,
            "quotas": quotas(actor=self.actor),
            "rates": [(rate.replace("_", " ").capitalize(), plan_limit(rate)) for rate in Rate],
        }

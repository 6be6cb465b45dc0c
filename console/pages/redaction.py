from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from console.forms import Amendment, Form, LongText
from console.pages.policies import SettingsPage
from console.rights import Right
from console.views import FormPage, Page
from core.errors import FleetloreError, Invalid
from core.schema import validated
from fleetlore_common.redaction.spans import NEVER_VAULTED
from governance import name_model
from governance.policy import NEEDS_MODEL, PiiPolicy, governance_settings
from governance.previewing import preview
from governance.redaction import Kind
from inference import names
from inference.names import download
from lifecycle.redaction import runs
from tenants.settings import change_settings

_HANDLINGS = {
    "mask": "Mask",
    "vault": "Mask, and keep in the vault",
    "refuse": "Refuse the write",
    "flag": "Keep, and flag",
    "off": "Ignore",
}
_KINDS = {
    Kind.EMAIL: "Email addresses",
    Kind.PHONE: "Phone numbers",
    Kind.CREDIT_CARD: "Card numbers",
    Kind.IBAN: "Bank accounts",
    Kind.NATIONAL_ID: "National ids",
    Kind.IP_ADDRESS: "IP addresses",
    Kind.API_KEY: "API keys",
    Kind.SECRET: "Passwords and secrets",
    Kind.PERSON: "Names",
    Kind.LOCATION: "Places",
}
_SAMPLE = "Refund card 4242 4242 4242 4242 and tell billing@example.com. The password is hunter2."


class RedactionForm(Amendment):
    patterns = LongText(
        label="Patterns of your own",
        required=False,
        rows=3,
        help_text=(
            r"One on each line: a name, then mask, vault, refuse or flag, then a regular "
            r"expression. Such as: ticket mask TKT-\d+"
        ),
    )
    allow = LongText(
        label="Never mask",
        required=False,
        rows=3,
        help_text="One value on each line. With a leading @, a whole email domain.",
    )
    sample = LongText(label="Try a text", required=False, rows=5, max_length=20_000)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for kind, label in _KINDS.items():
            barred = "vault" if kind in NEVER_VAULTED else None
            choices = {name: shown for name, shown in _HANDLINGS.items() if name != barred}
            self.fields[kind] = forms.ChoiceField(
                label=label, choices=choices, show_hidden_initial=True
            )

    def kinds(self) -> list[forms.BoundField]:
        return [self[kind] for kind in _KINDS]

    def _lines(self, name: str) -> list[str]:
        return [line.strip() for line in self.cleaned_data[name].split("\n") if line.strip()]

    def _patterns(self) -> list[dict[str, str]]:
        lines = [line.split(maxsplit=2) for line in self._lines("patterns")]
        if short := next((line for line in lines if len(line) < 3), None):
            problem = f"{short[0]!r} needs an action and a regular expression."
            raise Invalid.field("patterns", problem)
        return [dict(zip(("name", "action", "regex"), line, strict=True)) for line in lines]

    def policy(self) -> dict[str, Any]:
        """Each kind is named, so `action` and `categories` no longer decide anything."""
        return {
            "enabled": True,
            "actions": {kind.value: self.cleaned_data[kind] for kind in _KINDS},
            "patterns": self._patterns(),
            "allow": self._lines("allow"),
        }


def _name_model(page: Page) -> dict[str, Any]:
    """For `policies/name_model.html`."""
    return {
        "model": name_model.describe(actor=page.actor),
        "megabytes": download.MEGABYTES,
        "is_lost": governance_settings.current().pii.needs_model and not names.is_installed(),
    }


class Redaction(SettingsPage):
    tab = "redaction"
    template = "console/policies/redaction.html"
    form_class = RedactionForm

    def initial(self) -> dict[str, Any]:
        policy = governance_settings.current().pii
        return {kind.value: policy.handling(kind) for kind in _KINDS} | {
            **name_model.describe(actor=self.actor).actions,
            "patterns": "\n".join(
                f"{p.name} {p.action if policy.enabled else 'off'} {p.regex}"
                for p in policy.patterns
            ),
            "allow": "\n".join(policy.allow),
            "sample": _SAMPLE,
        }

    def make_form(self, data: Any) -> Form:
        form = super().make_form(data)
        form.fields["sample"].disabled = False
        return form

    def context(self) -> dict[str, Any]:
        return super().context() | _name_model(self) | {"runs": runs.latest_runs(actor=self.actor)}

    def show(self, template: str | None = None, *, status: int = 200, **more: Any) -> HttpResponse:
        return super().show(template, status=status, **more, **self.foreseen(more["form"]))

    def foreseen(self, form: Any) -> dict[str, Any]:
        """What the form's policy, as it is shown, makes of its sample."""
        if form.errors:
            return {"problems": [error for errors in form.errors.values() for error in errors]}
        try:
            if form.is_bound:
                text, policy = form.cleaned_data["sample"], validated(PiiPolicy, form.policy())
            else:
                text, policy = _SAMPLE, governance_settings.current().pii
            is_partial = policy.needs_model and not names.is_installed()
            if is_partial:
                ignored = dict.fromkeys(NEEDS_MODEL, "off")
                policy = policy.model_copy(update={"actions": policy.actions | ignored})
            result = preview(actor=self.actor, text=text, policy=policy)
        except FleetloreError as error:
            if not form.is_bound:
                return {"problems": [error.message]}
            form.add_refusal(error)
            return self.foreseen(form)
        return {"result": result, "is_partial": is_partial}

    def act(self, form: Any) -> HttpResponse:
        policy = form.policy()
        validated(PiiPolicy, policy)
        if "mask_names" in self.request.POST and policy["actions"][Kind.PERSON] == "off":
            policy["actions"][Kind.PERSON] = "mask"
        chosen = {kind.value: policy["actions"][kind] for kind in NEEDS_MODEL}
        awaited = {kind: action for kind, action in chosen.items() if action != "off"}
        if not awaited or names.is_installed():
            name_model.withdraw(actor=self.actor)
            change_settings(actor=self.actor, changes={"governance": {"pii": policy}})
            return self.done("Saved. It holds from the next request.", self.back())
        # First, since a policy that already needs the model cannot be changed without it.
        name_model.fetch(actor=self.actor, actions=awaited)
        policy["actions"] = {k: v for k, v in policy["actions"].items() if k not in awaited}
        change_settings(actor=self.actor, changes={"governance": {"pii": policy}})
        # With no link to undo it, since that would not take back what is awaited.
        said = "Saved. What you chose for names and places holds once their model is ready."
        messages.success(self.request, said)
        return redirect(self.back())


class Preview(Redaction):
    """What the form would do if it were saved, as a piece of the page."""

    def post(self, request: HttpRequest) -> HttpResponseBase:
        form = self.make_form(request.POST)
        return self.show("console/policies/preview.html", form=form)


class NameModelProgress(Page):
    """A piece of the page, which asks for it again until the model is ready."""

    title = "Names and places"
    section = "redaction"
    template = "console/policies/name_model.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        return _name_model(self)


class ApplyForm(Form):
    dry_run = forms.BooleanField(label="Only count what would change", required=False, initial=True)


class Apply(FormPage):
    title = "Apply the policy to what is stored"
    section = "redaction"
    form_class = ApplyForm
    intro = (
        "Memories, their history and the logs of queries are masked by the saved policy. That"
        " cannot be undone."
    )
    submit = "Start"
    is_dangerous = True

    def act(self, form: Form) -> HttpResponse:
        runs.start_run(actor=self.actor, dry_run=form.cleaned_data["dry_run"])
        return self.done("It runs in the background.", self.back())

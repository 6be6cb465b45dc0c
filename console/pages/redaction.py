from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from console.forms import Amendment, Form, LongText
from console.pages.policies import SettingsPage
from console.views import FormPage
from core.errors import FleetloreError, Invalid
from core.schema import validated
from governance.policy import PiiPolicy, governance_settings
from governance.previewing import preview
from governance.redaction import Kind
from lifecycle.redaction import runs

_HANDLINGS = {
    "mask": "Mask",
    "vault": "Vault",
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
            r"One on each line: a name, then mask, refuse or flag, then a regular expression. "
            r"Such as: ticket mask TKT-\d+"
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
            self.fields[kind] = forms.ChoiceField(
                label=label, choices=_HANDLINGS, show_hidden_initial=True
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


class Redaction(SettingsPage):
    tab = "redaction"
    template = "console/policies/redaction.html"
    form_class = RedactionForm

    def initial(self) -> dict[str, Any]:
        policy = governance_settings.current().pii
        return {kind.value: policy.handling(kind) for kind in _KINDS} | {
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
        result = preview(actor=self.actor, text=_SAMPLE, policy=None)
        return super().context() | {
            "result": result,
            "runs": runs.latest_runs(actor=self.actor),
        }

    def changes(self, form: Any) -> dict[str, Any]:
        return {"governance": {"pii": form.policy()}}


class Preview(Redaction):
    """What the form would do if it were saved, as a piece of the page."""

    def post(self, request: HttpRequest) -> HttpResponseBase:
        form: Any = self.make_form(request.POST)
        result = None
        if form.is_valid():
            try:
                policy = validated(PiiPolicy, form.policy())
                result = preview(actor=self.actor, text=form.cleaned_data["sample"], policy=policy)
            except FleetloreError as error:
                form.add_refusal(error)
        return self.show("console/policies/preview.html", result=result, form=form)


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

"""What the console's forms share. The rules for a value are the API's own input types."""

from datetime import UTC, datetime
from typing import Any, cast

from django import forms
from django.forms.renderers import BaseRenderer
from django.template.loader import get_template

from core.errors import FleetloreError, Invalid
from governance.policy import governance_settings


class Renderer(BaseRenderer):
    """Our templates for forms and fields, and Django's own for widgets."""

    form_template_name = "console/parts/fields.html"
    field_template_name = "console/parts/field.html"

    def get_template(self, template_name: str) -> Any:
        return get_template(template_name)


class Form(forms.Form):
    def given(self) -> dict[str, Any]:
        """The fields that were filled in."""
        return {name: value for name, value in self.cleaned_data.items() if value not in ("", None)}

    def add_refusal(self, error: FleetloreError) -> None:
        if not isinstance(error, Invalid):
            self.add_error(None, error.message)
            return
        for problem in error.details["errors"]:
            names = [part for part in problem["loc"] if part in self.fields]
            place = ".".join(map(str, problem["loc"][1:]))
            if names:
                self.add_error(names[-1], problem["msg"])
            else:
                self.add_error(None, f"{place}: {problem['msg']}" if place else problem["msg"])


class Amendment(Form):
    """A field that was left alone keeps what is stored now, which may be newer than the page."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.show_hidden_initial = not field.widget.is_hidden

    def clean(self) -> None:
        for field in self.visible_fields():
            if field.name not in self.changed_data:
                self.cleaned_data[field.name] = field.initial


class NameForm(Form):
    name = forms.CharField(required=False)


class LongText(forms.CharField):
    """Browsers send every line break as CRLF, which would change each line of a stored text."""

    def __init__(self, *, rows: int = 4, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), **options)

    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).replace("\r\n", "\n")


class Moment(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local", "step": 1}, format="%Y-%m-%dT%H:%M:%S")

    def to_python(self, value: Any) -> datetime | None:
        moment = super().to_python(value)
        try:
            return moment and moment.astimezone(UTC)
        except OverflowError:
            raise forms.ValidationError(self.error_messages["invalid"]) from None


def any_of(values: Any, label: str = "Any") -> list[tuple[str, str]]:
    return [("", label), *((each, each) if isinstance(each, str) else each for each in values)]


class RevealRights(Form):
    reveals = forms.MultipleChoiceField(
        label="May reveal",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="The kinds of value in the vault. Each reveal is audited.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        kinds = governance_settings.current().pii.vaultable_kinds()
        # A right to a pattern that has gone still reaches what that put in the vault.
        named = dict.fromkeys([*kinds, *self.initial.get("reveals", ())])
        field = cast(forms.MultipleChoiceField, self.fields.pop("reveals"))
        field.choices = [(kind, kind.replace("_", " ")) for kind in named]
        self.fields["reveals"] = field

"""What the console's forms share. The rules for a value are the API's own input types."""

from datetime import UTC, datetime
from typing import Any, cast

from django import forms
from django.forms.renderers import BaseRenderer
from django.http import QueryDict
from django.template.loader import get_template

from console.wording import problem_in_words
from core.errors import FleetloreError, Invalid
from governance.policy import governance_settings

_CONTESTED = "Someone else has changed this since you opened it. Save again to replace their value:"


class Renderer(BaseRenderer):
    """Our templates for forms and fields, and Django's own for widgets."""

    form_template_name = "console/parts/fields.html"
    field_template_name = "console/parts/field.html"

    def get_template(self, template_name: str) -> Any:
        return get_template(template_name)


class Form(forms.Form):
    http_status = 422
    """Of the page that shows its errors."""

    def given(self) -> dict[str, Any]:
        """The fields that were filled in."""
        return {name: value for name, value in self.cleaned_data.items() if value not in ("", None)}

    def add_refusal(self, error: FleetloreError) -> None:
        if not isinstance(error, Invalid):
            self.add_error(None, error.message)
            return
        labels = {name: str(self[name].label) for name in self.fields}
        for problem in error.details["errors"]:
            name, within = self._field_at(problem["loc"][1:])
            self.add_error(name, problem_in_words(problem, within, labels))

    def _field_at(self, place: list[Any]) -> tuple[str | None, list[Any]]:
        """The innermost field on the way there, and the rest of the way."""
        for end in range(len(place), 0, -1):
            # The name of a setting's field is its whole path.
            for name in ("__".join(map(str, place[:end])), place[end - 1]):
                if name in self.fields:
                    return name, place[end:]
        return None, place[-1:]


class Amendment(Form):
    """For changing what is stored, which someone else may have changed since the page was opened.

    A field that was left alone keeps their value. One that both have changed is refused once, with
    theirs shown beside it.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.show_hidden_initial = not field.widget.is_hidden

    def clean(self) -> None:
        for field in self.visible_fields():
            if field.name not in self.changed_data:
                self.cleaned_data[field.name] = field.initial
            elif field.html_initial_name in self.data and self._is_contested(field):
                self._refuse_once(field)

    def _is_contested(self, field: forms.BoundField) -> bool:
        hidden = field.field.hidden_widget()
        seen = hidden.value_from_datadict(self.data, self.files, field.html_initial_name)
        # As it would come back from a browser, without the spaces at its ends.
        is_text = isinstance(field.field, forms.CharField)
        stored = field.field.to_python(field.initial) if is_text else field.initial
        return all(field.field.has_changed(stored, each) for each in (seen, field.data))

    def _refuse_once(self, field: forms.BoundField) -> None:
        theirs = field.field.prepare_value(field.initial)
        values = theirs if isinstance(theirs, list) else ["" if theirs is None else theirs]
        self.data = data = cast(QueryDict, self.data).copy()
        data.setlist(field.html_initial_name, list(map(str, values)))
        names = {str(value): name for value, name in getattr(field.field, "choices", [])}
        shown = ", ".join(str(names.get(str(value), value)) for value in values) or "(nothing)"
        self.add_error(field.name, [_CONTESTED, shown])
        self.http_status = 409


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

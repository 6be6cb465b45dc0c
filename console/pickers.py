"""Fields for a fleet or an agent. A name is picked, since a near miss would match nothing."""

import difflib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from audit.models import Entry
from governance.models import Agent, Visibility
from memory.indexing.keywords import EVERYONE
from memory.models import Memory, TermCount

_MOST_IN_A_MENU = 200
_MOST_SUGGESTED = 5000


def fleets() -> set[str]:
    """Those that have an agent or a memory."""
    totals = [TermCount.of(owner) + TermCount.ALL_WORDS for owner in EVERYONE]
    rows = Agent.objects.values_list("fleet_id").union(
        TermCount.objects.filter(term__in=totals).values_list("fleet_id")
    )
    return {fleet_id for (fleet_id,) in rows if fleet_id}


def agents() -> set[str]:
    return set(Agent.objects.values_list("agent_id", flat=True))


class _Menu(forms.TextInput):
    """A menu. For a new name, or among very many, a box that suggests them."""

    field: "Picked"

    def render(
        self, name: str, value: Any, attrs: dict[str, Any] | None = None, renderer: Any = None
    ) -> SafeString:
        field, names = self.field, sorted(self.field.names, key=str.casefold)
        if field.may_be_new or len(names) > _MOST_IN_A_MENU:
            box = super().render(name, value, (attrs or {}) | {"list": f"{name}-names"}, renderer)
            options = format_html_join("", '<option value="{}">', zip(names[:_MOST_SUGGESTED]))
            return format_html('{}<datalist id="{}-names">{}</datalist>', box, name, options)
        value = field.spelt(value) or value
        offered = dict.fromkeys(filter(None, [*names, value]))
        menu = forms.Select(choices=[("", field.none), *((each, each) for each in offered)])
        return menu.render(name, value, attrs, renderer)


class Picked(forms.CharField):
    widget = _Menu
    what: str
    known: Callable[[], Iterable[str]]

    def __init__(self, *, none: str = "Any", may_be_new: bool = False, **options: Any) -> None:
        """`none` is the label of the empty choice."""
        options.setdefault("label", self.what.capitalize())
        options.setdefault("required", False)
        super().__init__(**options)
        self.none, self.may_be_new = none, may_be_new

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> forms.BoundField:
        self.widget.field = self
        bound = super().get_bound_field(form, field_name)
        self.stored = bound.initial
        return bound

    @cached_property
    def names(self) -> set[str]:
        return {*type(self).known(), *filter(None, [getattr(self, "stored", None)])}

    def spelt(self, name: str | None) -> str | None:
        """The one that it is, in whatever case it was given."""
        if not name or name in self.names:
            return name
        alike = [each for each in self.names if each.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else None

    def clean(self, value: Any) -> str:
        name = super().clean(value)
        if not name or (found := self.spelt(name)) or self.may_be_new or self.was_one(name):
            return str(name and (found or name))
        close = [each for each in self.names if name.casefold() in each.casefold()]
        close = sorted(close)[:3] or difflib.get_close_matches(name, self.names)
        hint = f" Did you mean {' or '.join(close)}?" if close else ""
        raise forms.ValidationError(f"No {self.what} is named “{name}”.{hint}")

    def was_one(self, name: str) -> bool:
        """Whether a name that is no longer offered may still have something to show."""
        return False


class FleetField(Picked):
    what, known = "fleet", fleets

    def was_one(self, name: str) -> bool:
        return Memory.objects.filter(visibility__in=Visibility.values, fleet_id=name).exists()


class AgentField(Picked):
    what, known = "agent", agents


class AuthorField(AgentField):
    """For a filter, which a link may also give an agent that has been deleted."""

    def was_one(self, name: str) -> bool:
        return Entry.objects.filter(agent_id=name).exists()

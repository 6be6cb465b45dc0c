"""Every change, what each did, and the one way to undo it."""

from typing import Any

from django import forms

from audit.changes.outcomes import effects_of
from audit.models import Kind
from console.forms import Form, Moment, any_of
from console.previews import PreviewedPage, by_thing
from console.rights import Right
from console.views import Page
from core.actor import Actor
from core.errors import FleetloreError
from core.paging import newest
from core.schema import validated
from memory.changes import selectors
from memory.changes.api import ChangesQuery
from memory.changes.undo import may_undo, undo_change
from memory.models import Rollback


class ChangeFilterForm(Form):
    actor = forms.CharField(label="Agent or person", required=False)
    kind = forms.ChoiceField(choices=any_of(Kind.choices), required=False)
    thing = forms.CharField(label="Thing, by sort or id", required=False)
    since = Moment(label="From (UTC)", required=False)
    until = Moment(label="Until (UTC)", required=False)


class Changes(Page):
    title = "Changes"
    section = "changes"
    template = "console/changes/list.html"

    def context(self) -> dict[str, Any]:
        form = ChangeFilterForm(self.request.GET)
        context = {"form": form, "is_filtered": not form.is_valid() or bool(form.given())}
        if form.is_valid():
            try:
                query = validated(
                    ChangesQuery, form.given() | {"cursor": self.request.GET.get("cursor")}
                )
                changes, cursor = newest(
                    selectors.list_changes(actor=self.actor, filters=query), query
                )
                sizes = selectors.sizes(self.actor, changes)
                about = selectors.subjects(self.actor, changes)
                rows = [(c, about.get(c.id), sizes[c.id], may_undo(self.actor, c)) for c in changes]
                context |= {"rows": rows, "cursor": cursor}
            except FleetloreError as error:
                form.add_refusal(error)
        return context


class ChangePage(Page):
    section = "changes"
    template = "console/changes/change.html"

    def load(self) -> None:
        self.change = selectors.access_change(actor=self.actor, change_id=self.kwargs["change_id"])
        self.title = str(self.change)

    def context(self) -> dict[str, Any]:
        return by_thing(effects_of(self.actor, [self.change.id])) | {
            "change": self.change,
            "rollback": Rollback.objects.filter(id=self.change.id).first(),
            "may_undo": may_undo(self.actor, self.change),
        }


class Undo(PreviewedPage):
    section = "changes"
    right = Right.REVIEW
    submit = "Undo"
    intro = "Only this change is taken back. You can undo the undo."
    nothing = "Nothing would change now: other changes have put it all back, or keep it as it is."

    def load(self) -> None:
        self.undone = selectors.access_change(actor=self.actor, change_id=self.kwargs["change_id"])
        self.title, self.notes = f"Undo: {self.undone}", list[str]()

    def back(self) -> str:
        return self.url("change", self.undone.id)

    def change(self, actor: Actor, form: Form) -> str:
        left = undo_change(actor=actor, change_id=self.undone.id).left
        self.notes = [
            f"{each.keeper.title(actor, each.row) if each.row else 'One'}: {each.left_because}"
            for each in left
            if actor.is_tenant_admin or each.keeper.shown_to(actor, [each.id])
        ]
        return f"Undone, but for {len(left)}, which the preview named." if left else "Undone."

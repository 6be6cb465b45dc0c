from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect

from console.forms import Form
from console.pages.memories import MemoryFilterForm
from console.previews import PreviewedPage
from core.actor import Actor
from core.errors import BadRequest
from memory.models import Memory, Status
from memory.selectors import readable_memories, whole_ids
from memory.writing.status_changes import set_statuses

MOST = 500
_VERBS = {
    Status.CONFIRMED: "Confirm",
    Status.ARCHIVED: "Archive",
    Status.ACTIVE: "Restore",
    Status.DELETED: "Delete",
}


class BulkForm(Form):
    to = forms.ChoiceField(choices=_VERBS, widget=forms.HiddenInput)
    ids = forms.CharField(widget=forms.HiddenInput)

    def clean_ids(self) -> list[UUID]:
        try:
            return [UUID(each) for each in self.cleaned_data["ids"].split()][:MOST]
        except ValueError:
            raise forms.ValidationError("These are not ids of memories.") from None


class ChangeMemories(PreviewedPage):
    title = "Change memories"
    section = "memories"
    intro = "It is audited under your name, and can be undone."
    form_class = BulkForm

    def get(self, request: HttpRequest) -> HttpResponseBase:
        if (status := request.GET.get("to", "")) not in _VERBS:
            raise BadRequest("Choose what to do with the memories.")
        memories = self._selected()
        if not memories:
            messages.warning(request, "Select some memories first.")
            return redirect(self.back())
        if len(memories) > MOST:
            raise BadRequest(f"More than {MOST} memories match. Narrow the filters.")
        form = BulkForm({"to": status, "ids": " ".join(str(memory.id) for memory in memories)})
        form.is_valid()
        return self.preview(form)

    def _selected(self) -> list[Memory]:
        asked: Any = self.request.GET
        if "all" in asked:
            filters = MemoryFilterForm(asked)
            if not filters.is_valid() or filters.cleaned_data["q"]:
                raise BadRequest("Only a list with sound filters can be selected whole.")
            found = filters.matching(self.actor)
        else:
            ticked = BulkForm({"to": asked["to"], "ids": " ".join(asked.getlist("id"))})
            ids = whole_ids(ticked.cleaned_data["ids"]).values() if ticked.is_valid() else []
            found = readable_memories(self.actor, include_deleted=True).filter(id__in=ids)
        return list(found.order_by("-created_at")[: MOST + 1])

    def change(self, actor: Actor, form: Form) -> str:
        status, ids = Status(form.cleaned_data["to"]), form.cleaned_data["ids"]
        skipped = set_statuses(actor=actor, ids=ids, status=status)
        changed = len(set(ids)) - skipped.total()
        self.submit = self.title = (
            f"{_VERBS[status]} {changed} {'memory' if changed == 1 else 'memories'}"
        )
        self.is_dangerous = status == Status.DELETED
        self.notes = [f"{count}: {reason}" for reason, count in skipped.items()]
        done = (
            f"Restored {changed}." if status == Status.ACTIVE else f"Marked {changed} as {status}."
        )
        return " ".join([done, *(f"Skipped {note}" for note in self.notes)])

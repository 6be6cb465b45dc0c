from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect

from console.forms import Form
from console.pages.memories import MemoryFilterForm
from console.previews import PreviewedPage
from core.actor import Actor
from core.errors import BadRequest
from memory.models import Memory, Status
from memory.selectors import readable_memories, whole_ids
from memory.writing.keeper import how_far_out
from memory.writing.status_changes import set_statuses

MOST = 500
_VERBS = {
    Status.CONFIRMED: "Confirm",
    Status.OUTDATED: "Outdate",
    Status.ARCHIVED: "Archive",
    Status.ACTIVE: "Restore",
    Status.DELETED: "Delete",
}


class BulkForm(Form):
    to = forms.ChoiceField(choices=_VERBS, widget=forms.HiddenInput)
    ids = forms.CharField(widget=forms.HiddenInput)
    left = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)

    def clean_ids(self) -> list[UUID]:
        if ids := _ids_in(self.cleaned_data["ids"].split()):
            return ids[:MOST]
        raise forms.ValidationError("These are not ids of memories.")


def _ids_in(texts: list[str]) -> list[UUID]:
    try:
        return list(map(UUID, texts))
    except ValueError:
        return []


def _moved_by(status: Status) -> list[str]:
    """The statuses that a bulk action changes to this one."""
    if status == Status.ACTIVE:
        return [Status.ARCHIVED, Status.DELETED]
    return [s for s in Status.values if s != status and how_far_out(s) <= how_far_out(status)]


class ChangeMemories(PreviewedPage):
    title = "Change memories"
    section = "memories"
    intro = "It is audited under your name, and can be undone."
    form_class = BulkForm

    def back(self) -> str:
        """The form is sent to this same address, so both steps know where they came from."""
        asked = self.request.GET
        if only := _ids_in(asked.getlist("only")):
            return self.url("memory", only[0])
        filters = {name: asked[name] for name in MemoryFilterForm.base_fields if asked.get(name)}
        return f"{super().back()}?{urlencode(filters)}".removesuffix("?")

    def get(self, request: HttpRequest) -> HttpResponseBase:
        if (status := request.GET.get("to", "")) not in _VERBS:
            raise BadRequest("Choose what to do with the memories.")
        selected, left = self._selected().values_list("id", flat=True), 0
        if selected[MOST:].exists():
            # Or to do it again would only meet the same ones.
            selected = selected.filter(status__in=_moved_by(Status(status)))
            left = max(selected.count() - MOST, 0)
        if not (ids := list(selected[:MOST])):
            messages.warning(request, "Select some memories that this would change.")
            return redirect(self.back())
        fields = {"to": status, "ids": " ".join(map(str, ids)), "left": left}
        (form := BulkForm(fields)).is_valid()
        return self.preview(form)

    def _selected(self) -> QuerySet[Memory]:
        asked = self.request.GET
        if "all" in asked:
            filters = MemoryFilterForm(asked)
            if not filters.is_valid():
                return Memory.objects.none()
            return filters.matching(self.actor, filters.search(self.actor))
        ids = whole_ids(_ids_in(asked.getlist("id") + asked.getlist("only"))).values()
        ticked = readable_memories(self.actor, include_deleted=True).filter(id__in=ids)
        return ticked.order_by("-created_at")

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
        said = [done, *(f"Skipped {note}" for note in self.notes)]
        if left := form.cleaned_data["left"]:
            said.append(f"{left:,} more match. An action takes {MOST}, so do it again for those.")
            self.notes.append(said[-1])
        return " ".join(said)

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from console.forms import Form
from console.pages.memories import MemoryFilterForm
from console.views import FormPage
from core.errors import BadRequest, FleetloreError
from memory import usage
from memory.models import Memory, Status
from memory.selectors import readable_memories, whole_ids
from memory.writing.editing import set_status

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


class ChangeMemories(FormPage):
    """Shows what a bulk action reaches. Only what it showed is then changed."""

    title = "Change memories"
    section = "memories"
    template = "console/memories/bulk.html"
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
        usage.note_given(self.actor, "list", memories)
        verb = _VERBS[Status(status)]
        self.submit = self.title = (
            f"{verb} {len(memories)} {'memories' if memories[1:] else 'memory'}"
        )
        self.is_dangerous = status == Status.DELETED
        form = BulkForm(initial={"to": status, "ids": " ".join(str(m.id) for m in memories)})
        return self.show(form=form, memories=memories)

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

    def act(self, form: Form) -> HttpResponse:
        status, changed = Status(form.cleaned_data["to"]), 0
        skipped: dict[str, int] = {}
        for memory_id in form.cleaned_data["ids"]:
            try:
                set_status(actor=self.actor, memory_id=memory_id, status=status)
                changed += 1
            except FleetloreError as error:
                skipped[error.message] = skipped.get(error.message, 0) + 1
        for reason, count in skipped.items():
            messages.warning(self.request, f"Skipped {count}: {reason}")
        return self.done(f"Marked {changed} as {status}.", self.back())

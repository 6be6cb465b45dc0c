from typing import Any

from django import forms
from django.db.models import QuerySet

from console.forms import Form, Moment, any_of
from console.pickers import AuthorField, FleetField
from console.views import Page
from core.actor import Actor
from core.errors import FleetloreError
from core.schema import validated
from fleetlore_common.redaction.spans import PLACEHOLDER
from governance.models import Visibility
from governance.screening import Screen
from memory import usage
from memory.filters import MemoryFilter, matching_memories
from memory.models import Memory, MemoryType, Status
from memory.paging import Paging, sorted_page
from memory.search.pipeline import hand_over, search
from memory.search.request import SearchRequest

PAGE_SIZE = 50
_COUNTED = 10_000
_IN_A_SEARCH = {"memory_type": "memory_type_filter", "status": "status_filter"}


class _Unfolded(SearchRequest):
    def folds_copies(self) -> bool:
        """Whoever deletes what they have found must have found every copy."""
        return False


class MemoryFilterForm(Form):
    q = forms.CharField(
        label="Search",
        required=False,
        widget=forms.SearchInput({"placeholder": "Ask as an agent would", "data-key": "/"}),
    )
    fleet_id = FleetField()
    written_by = AuthorField()
    memory_type = forms.ChoiceField(label="Type", required=False, choices=any_of(MemoryType.values))
    status = forms.ChoiceField(required=False, choices=any_of(Status.values))
    visibility = forms.ChoiceField(
        label="Shared with", required=False, choices=any_of(Visibility.choices[1:])
    )
    masked_value = forms.CharField(required=False)
    created_after = Moment(label="From (UTC)", required=False)
    created_before = Moment(label="Until (UTC)", required=False)

    def clean(self) -> None:
        if self.cleaned_data.get("q") and self.cleaned_data.get("masked_value"):
            self.add_error("masked_value", "Give this or a search, not both.")

    def filters(self) -> MemoryFilter:
        return validated(MemoryFilter, {k: v for k, v in self.given().items() if k != "q"})

    def matching(self, actor: Actor) -> QuerySet[Memory]:
        filters = self.filters()
        deleted = filters.status == Status.DELETED
        return matching_memories(actor, filters, include_deleted=deleted).filter(parent=None)


class Memories(Page):
    title = "Memories"
    section = "memories"
    template = "console/memories/list.html"

    def context(self) -> dict[str, Any]:
        form = MemoryFilterForm(self.request.GET)
        if form.is_valid():
            try:
                found = self._found(form) if form.cleaned_data["q"] else self._listed(form)
                return {"form": form, "is_filtered": bool(form.given())} | found
            except FleetloreError as error:
                form.add_refusal(error)
        return {"form": form, "is_filtered": True}

    def _listed(self, form: MemoryFilterForm) -> dict[str, Any]:
        matching = form.matching(self.actor)
        paging = validated(Paging, {"limit": PAGE_SIZE, "cursor": self.request.GET.get("cursor")})
        memories, cursor = sorted_page(matching, paging)
        usage.note_given(self.actor, "list", memories)
        count = matching[: _COUNTED + 1].count()
        shown = f"Over {_COUNTED:,}" if count > _COUNTED else f"{count:,}"
        return {"memories": memories, "cursor": cursor, "count": shown}

    def _found(self, form: MemoryFilterForm) -> dict[str, Any]:
        filters = form.filters().model_dump(exclude_unset=True)
        fleet_id = filters.pop("fleet_id", None)
        fields = {_IN_A_SEARCH.get(name, name): value for name, value in filters.items()}
        fields |= {"fleet_ids": [fleet_id]} if fleet_id else {}
        request = validated(_Unfolded, fields | {"query": form.cleaned_data["q"], "top_k": 25})
        results = search(actor=self.actor, request=request)
        hand_over(self.actor, "search", results, results.hits)
        memories = [results.memories[hit.id] for hit in results.hits]
        is_masked = PLACEHOLDER.fullmatch(Screen("read").text(request.query))
        return {
            "memories": memories,
            "is_search": True,
            "is_degraded": results.plan.is_degraded,
            "masked_query": request.query if is_masked else None,
        }

from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Case, Q, QuerySet, When

from console.forms import Form, Moment, any_of
from console.pickers import AuthorField, FleetField
from console.views import Page
from core.actor import Actor
from core.errors import FleetloreError
from core.schema import validated
from fleetlore_common.redaction.spans import PLACEHOLDER
from governance.models import Visibility
from governance.screening import Screen
from knowledge.insights.signs_of_age import past_valid_time, unused
from memory import usage
from memory.filters import MemoryFilter, matching_memories
from memory.in_service import LIVE
from memory.models import Memory, MemoryType, Status
from memory.paging import Paging, sorted_page
from memory.search.pipeline import Results, search
from memory.search.request import SearchRequest

PAGE_SIZE = 50
_COUNTED = 10_000
_MOST_WORDS = 30
_AGES = {"past": past_valid_time, "unused": unused}
_IN_A_SEARCH = {"memory_type": "memory_type_filter", "status": "status_filter"}


class _Unfolded(SearchRequest):
    def folds_copies(self) -> bool:
        """Whoever deletes what they have found must have found every copy."""
        return False


class MemoryFilterForm(Form):
    q = forms.CharField(
        label="Search",
        max_length=5000,
        required=False,
        widget=forms.SearchInput(
            {"placeholder": "Some of its words, or a question", "data-key": "/"}
        ),
    )
    fleet_id = FleetField()
    written_by = AuthorField()
    memory_type = forms.ChoiceField(label="Type", required=False, choices=any_of(MemoryType.values))
    status = forms.ChoiceField(required=False, choices=any_of(Status.values))
    visibility = forms.ChoiceField(
        label="Shared with", required=False, choices=any_of(Visibility.choices[1:])
    )
    age = forms.ChoiceField(
        required=False,
        choices=any_of([("past", "Past its valid time"), ("unused", "Unused for 90 days")]),
    )
    masked_value = forms.CharField(required=False)
    created_after = Moment(label="From (UTC)", required=False)
    created_before = Moment(label="Until (UTC)", required=False)

    def clean(self) -> None:
        if self.cleaned_data.get("q") and self.cleaned_data.get("masked_value"):
            self.add_error("masked_value", "Give this or a search, not both.")

    def filters(self) -> MemoryFilter:
        given = {name: value for name, value in self.given().items() if name not in ("q", "age")}
        return validated(MemoryFilter, given)

    def search(self, actor: Actor) -> Results | None:
        """The product's own, which knows nothing of what is deleted."""
        if not self.cleaned_data["q"] or self.cleaned_data["status"] == Status.DELETED:
            return None
        filters = self.filters().model_dump(exclude_unset=True)
        fleet_id = filters.pop("fleet_id", None)
        fields = {_IN_A_SEARCH.get(name, name): value for name, value in filters.items()}
        fields |= {"fleet_ids": [fleet_id]} if fleet_id else {}
        fields |= {"query": self.cleaned_data["q"], "top_k": PAGE_SIZE}
        return search(actor=actor, request=validated(_Unfolded, fields))

    def matching(self, actor: Actor, results: Results | None) -> QuerySet[Memory]:
        """With a query: the search's hits, and then all else that has each of its words."""
        filters = self.filters()
        deleted = filters.status == Status.DELETED
        found = matching_memories(actor, filters, include_deleted=deleted).filter(parent=None)
        if age := self.cleaned_data["age"]:
            found = found.filter(LIVE, _AGES[age]())
        if not (words := self.cleaned_data["q"].split(maxsplit=_MOST_WORDS)):
            return found.order_by("-created_at", "-id")
        hits = list(best_passages(results))
        has_them = Q(*(Q(content__icontains=word) | Q(title__icontains=word) for word in words))
        found = found.filter(Q(id__in=hits) | has_them)
        best_first = [Case(*(When(id=id, then=n) for n, id in enumerate(hits)))] if hits else []
        return found.order_by(*best_first, "-created_at", "-id")


def best_passages(results: Results | None) -> dict[UUID, Memory]:
    """By their whole memories, the best first."""
    best: dict[UUID, Memory] = {}
    for passage in [results.memories[hit.id] for hit in results.hits] if results else []:
        best.setdefault(passage.whole_id, passage)
    return best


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
        matching = form.matching(self.actor, None)
        paging = validated(Paging, {"limit": PAGE_SIZE, "cursor": self.request.GET.get("cursor")})
        memories, cursor = sorted_page(matching, paging)
        usage.note_given(self.actor, "list", memories)
        count = matching[: _COUNTED + 1].count()
        shown = f"Over {_COUNTED:,}" if count > _COUNTED else f"{count:,}"
        return {"memories": memories, "cursor": cursor, "count": shown}

    def _found(self, form: MemoryFilterForm) -> dict[str, Any]:
        query, results = form.cleaned_data["q"], form.search(self.actor)
        listed = self.paged(form.matching(self.actor, results), PAGE_SIZE)
        passages = best_passages(results)
        memories = [passages.get(memory.id, memory) for memory in listed]
        usage.note_given(self.actor, "search", memories, query=query)
        is_masked = PLACEHOLDER.fullmatch(Screen("read").text(query))
        return {
            "memories": memories,
            "listed": listed,
            "is_search": True,
            "is_degraded": results and results.plan.is_degraded,
            "masked_query": query if is_masked else None,
        }

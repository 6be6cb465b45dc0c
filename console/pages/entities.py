from difflib import SequenceMatcher
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse

from console import entity_graph
from console.forms import Form
from console.pickers import FleetField
from console.views import FormPage, Page
from core.errors import Invalid
from knowledge.entities import merges, profiles
from knowledge.entities.summaries import EntitySummary
from memory import usage
from memory.mentions.names import name_id, name_key
from memory.mentions.selectors import Evidence

PAGE_SIZE = 50
_CONSIDERED_FOR_A_GRAPH = 300
_CANDIDATES, _WEIGHED = 20, 200
_WORDS_TRIED, _START = 3, 4


class FleetForm(Form):
    fleet_id = FleetField()


class EntityFilterForm(FleetForm):
    search = forms.CharField(
        label="Name", required=False, max_length=200, widget=forms.SearchInput({"data-key": "/"})
    )
    entity_type = forms.CharField(label="Type", required=False)
    field_order = ["search", "entity_type"]

    def clean_entity_type(self) -> str:
        """The table shows a type as capitalised words."""
        return "_".join(self.cleaned_data["entity_type"].lower().split())


class Entities(Page):
    title = "Entities"
    section = "entities"
    template = "console/entities/list.html"

    def context(self) -> dict[str, Any]:
        form = EntityFilterForm(self.request.GET)
        if not form.is_valid():
            return {"form": form, "is_filtered": True}
        cursor = self.request.GET.get("cursor", "")
        offset = int(cursor) if cursor.isdecimal() and len(cursor) < 8 else 0
        found = profiles.list_entities(
            actor=self.actor, limit=PAGE_SIZE + 1, offset=offset, **form.given()
        )
        return {
            "form": form,
            "is_filtered": bool(form.given()),
            "entities": found[:PAGE_SIZE],
            "next_offset": offset + PAGE_SIZE if found[PAGE_SIZE:] else None,
        }


class EntityGraph(Page):
    title = "Entity graph"
    section = "entities"
    template = "console/entities/graph.html"

    def context(self) -> dict[str, Any]:
        form = FleetForm(self.request.GET)
        given = form.given() if form.is_valid() else {}
        graph = profiles.get_graph(actor=self.actor, limit=_CONSIDERED_FOR_A_GRAPH, **given)
        return {"form": form, "is_filtered": bool(given), "drawing": entity_graph.draw(graph)}


class EntityPage(Page):
    section = "entities"
    template = "console/entities/entity.html"

    def load(self) -> None:
        self.entity = profiles.get_entity(actor=self.actor, entity_id=self.kwargs["entity_id"])
        self.title = self.entity.canonical_name

    def context(self) -> dict[str, Any]:
        graph = profiles.get_graph(
            actor=self.actor, around=self.entity.id, limit=entity_graph.MOST_DRAWN // 2
        )
        return {"entity": self.entity, "drawing": entity_graph.draw(graph)}


class _Rearranging(FormPage):
    section = "entities"

    def load(self) -> None:
        self.entity = profiles.summary_of(actor=self.actor, entity_id=self.kwargs["entity_id"])
        self.title = f"{self.submit} {self.entity.canonical_name}"

    def back(self) -> str:
        return self.url("entity", self.entity.id)


class MergeEntity(_Rearranging):
    template = "console/entities/merge.html"
    intro = (
        "Its names, memories and relations go to the entity that you choose, for every agent, and "
        "so do later memories. To undo this, split its name off again."
    )
    submit = "Merge"

    def make_form(self, data: Any) -> Form:
        self.search = self.request.GET.get("search", "").replace("\0", "")[:200]
        found = self._alike(self.search or self.entity.canonical_name)
        self.candidates = [
            (each.id, f"{each.canonical_name} ({each.entity_type}, memories: {each.memory_count})")
            for each in found
            if each.id != self.entity.id
        ]
        form = Form(data)
        form.fields["into_id"] = forms.TypedChoiceField(
            label="Into", choices=[("", "Choose one"), *self.candidates], coerce=UUID
        )
        return form

    def _alike(self, name: str) -> list[EntitySummary]:
        """Those that share the start of a word with the name, the most alike first."""
        key = name_key(name)
        longest = sorted(key.split(), key=len, reverse=True)[:_WORDS_TRIED]
        found = {
            each.id: each
            for part in dict.fromkeys([name, *(word[:_START] for word in longest)])
            for each in profiles.list_entities(actor=self.actor, search=part, limit=_WEIGHED)
        }

        def likeness(other: EntitySummary) -> float:
            names = [other.canonical_name, *other.aliases]
            return max(SequenceMatcher(None, key, name_key(each)).ratio() for each in names)

        return sorted(found.values(), key=likeness, reverse=True)[:_CANDIDATES]

    def act(self, form: Form) -> HttpResponse:
        kept = merges.merge(actor=self.actor, entity_id=self.entity.id, **form.cleaned_data)
        return self.done("Merged.", self.url("entity", kept))


class SplitEntity(_Rearranging):
    template = "console/entities/split.html"
    intro = (
        "Choose a name that means something else, or else the memories that are about a namesake. "
        "They become an entity of their own. To undo this, merge the two."
    )
    submit = "Split"

    def make_form(self, data: Any) -> Form:
        entity = self.entity
        self.memories = list(Evidence(self.actor).memories_of(entity.id, profiles.MOST_MEMORIES))
        usage.note_given(self.actor, "list", self.memories)
        names = [n for n in [entity.canonical_name, *entity.aliases] if name_id(n) != entity.id]
        form = Form(data)
        form.fields["name"] = forms.ChoiceField(
            required=False, choices=[("", "None"), *((name, name) for name in names)]
        )
        form.fields["memory_ids"] = forms.TypedMultipleChoiceField(
            required=False, choices=[(memory.id, "") for memory in self.memories], coerce=UUID
        )
        return form

    def act(self, form: Form) -> HttpResponse:
        name, ids = form.cleaned_data["name"], form.cleaned_data["memory_ids"]
        if bool(name) == bool(ids):
            raise Invalid.field("name", "Choose either a name or some memories")
        if name:
            new = merges.split_name(actor=self.actor, entity_id=self.entity.id, name=name)
        else:
            new = merges.split_memories(actor=self.actor, entity_id=self.entity.id, memory_ids=ids)
        return self.done("Split off. This is the new entity.", self.url("entity", new))

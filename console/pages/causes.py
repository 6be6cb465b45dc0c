from collections import defaultdict
from typing import Any

from django import forms
from django.http import HttpResponse, HttpResponseBase

from console import graph
from console.forms import Form, NameForm
from console.rights import Right
from console.views import FormPage, Page, one
from core.errors import NotFound
from governance import access
from knowledge.causes import links, timelines, walker
from knowledge.causes.graphml import export_graph
from memory import usage
from memory.models import LINEAGE, Memory
from memory.selectors import access_memory

TURNS_ON_A_PAGE = 25
_MOST_DRAWN = 24
_DEPTHS = (1, 2, 3, walker.MAX_DEPTH)


class Sessions(Page):
    title = "Sessions"
    section = "sessions"
    template = "console/causes/sessions.html"

    def context(self) -> dict[str, Any]:
        form = NameForm(self.request.GET)
        name = form.cleaned_data["name"] if form.is_valid() else ""
        sessions = list(timelines.recent_sessions(actor=self.actor, name=name))
        return {"listed": self.paged(sessions)}


class WhoseForm(Form):
    user = forms.UUIDField(required=False)


class Timeline(Page):
    section = "sessions"
    template = "console/causes/timeline.html"

    def load(self) -> None:
        self.title, self.agent_id = self.kwargs["session_id"], self.kwargs["agent_id"]
        whose = WhoseForm(self.request.GET)
        key = whose.cleaned_data["user"] if whose.is_valid() else None
        turns = timelines.turns_of(
            actor=self.actor, agent_id=self.agent_id, user_key=key, session_id=self.title
        )
        self.listed = self.paged(turns, TURNS_ON_A_PAGE)
        if not self.listed:
            raise NotFound("No such session. It may be private.")

    def context(self) -> dict[str, Any]:
        beads = timelines.beads_of(actor=self.actor, turns=list(self.listed))
        usage.note_given(self.actor, "list", beads)
        by_turn = defaultdict(list)
        for memory in beads:
            by_turn[memory.bead.source_id].append(memory)
        turns = [(turn, by_turn[turn.id]) for turn in self.listed]
        return {"listed": self.listed, "turns": turns, "all_beads": beads}


class Causes(Page):
    title = "Causes and effects"
    section = "memories"
    template = "console/causes/graph.html"

    def load(self) -> None:
        memory = access_memory(self.actor, self.kwargs["memory_id"])
        self.memory = memory.parent or memory

    def context(self) -> dict[str, Any]:
        asked, within = self.request.GET, walker.reachable(self.actor, None)
        depth = next((each for each in _DEPTHS if str(each) == asked.get("depth")), _DEPTHS[-1])
        directions: list[walker.Direction] = ["causes", "effects"]
        paths = [
            path
            for direction in directions
            for path in walker.walk({self.memory: 1.0}, direction, within=within, depth=depth)
            if "stated" not in asked or not path.guesses
        ]
        ends = walker.chains_among(paths)
        paths = [p for p in paths if any(end.steps[: len(p.steps)] == p.steps for end in ends)]
        ids = walker.most_promising(paths, _MOST_DRAWN)
        memories = Memory.objects.filter(within).in_bulk(ids) | {self.memory.id: self.memory}
        usage.note_given(self.actor, "trace", list(memories.values()))
        return {
            "memory": self.memory,
            "drawing": graph.draw(self.memory, paths, memories),
            "box": {"width": graph.BOX_WIDTH, "height": graph.BOX_HEIGHT},
            "depth": depth,
            "depths": _DEPTHS,
            "lineage": LINEAGE,
            "is_cut": len({id for path in paths for id in path.ids}) > _MOST_DRAWN,
        }


class RetractLink(FormPage):
    title = "Retract this link?"
    section = "memories"
    template = "console/causes/retract.html"
    intro = "No trace follows it again, and no agent can state it anew."
    submit = "Retract"
    is_dangerous = True

    def load(self) -> None:
        standing = links.standing_links(self.actor, access.Action.READ)
        self.link = one(standing.filter(id=self.kwargs["link_id"]), "link")
        usage.note_given(self.actor, "get", [self.link.source, self.link.target])

    def back(self) -> str:
        came_from = self.request.GET.get("from")
        if came_from in (str(self.link.source_id), str(self.link.target_id)):
            return self.url("memory", came_from)
        return self.url("causes", self.link.source_id)

    def act(self, form: Form) -> HttpResponse:
        links.retract_link(actor=self.actor, link_id=self.link.id)
        return self.done("Retracted.", self.back())


class ExportGraph(FormPage):
    title = "Export the graph"
    section = "sessions"
    right = Right.SEE
    intro = "Every shared memory and link, as GraphML. The export shows in the audit log."
    submit = "Export"

    def act(self, form: Form) -> HttpResponseBase:
        return export_graph(actor=self.actor)

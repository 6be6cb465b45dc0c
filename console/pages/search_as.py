import re
from typing import Any, NamedTuple
from uuid import UUID

from django import forms

from console.forms import Form, Moment
from console.rights import Right
from console.views import Page
from core.errors import FleetloreError, Invalid, NotFound
from core.schema import validated
from governance.agents import visible_agents
from memory.access_explanations import Permission, explain_finding, search_as_agent
from memory.models import Memory
from memory.replies import MemoryReply
from memory.search.request import SearchRequest

_VISIBLE_SHARE = 0.02
_AN_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Share(NamedTuple):
    signal: str
    value: float
    width: float


class RehearsalForm(Form):
    q = forms.CharField(label="Query", widget=forms.SearchInput({"data-key": "/"}))
    agent = forms.ChoiceField()
    user_id = forms.CharField(label="For the end user", required=False)
    memory = forms.CharField(
        label="About one memory",
        required=False,
        widget=forms.TextInput({"placeholder": "Its id or address"}),
    )
    at = Moment(label="Time (UTC), if not now", required=False)
    sense = forms.ChoiceField(
        label="At that time",
        required=False,
        choices={"known_at": "What was known", "valid_at": "What was true"},
    )

    def clean_memory(self) -> UUID | None:
        if not (text := self.cleaned_data["memory"]):
            return None
        if found := _AN_ID.search(text):
            return UUID(found[0])
        raise forms.ValidationError("Give a memory's whole id, or the address of its page.")


class SearchAsAgent(Page):
    title = "Search as an agent"
    section = "search_as"
    template = "console/memories/search_as.html"
    right = Right.OVERSEE

    def context(self) -> dict[str, Any]:
        asked = self.request.GET
        form = RehearsalForm(asked if "q" in asked else None, initial=asked.dict())
        form.fields["agent"].choices = [  # type: ignore[attr-defined]
            (
                agent.agent_id,
                f"{agent.agent_id} ({agent.fleet_id or 'no fleet'}, trust {agent.trust_level})",
            )
            for agent in visible_agents(self.actor)
        ]
        if not form.is_valid():
            return {"form": form}
        given = form.given()
        when = {given.get("sense", "known_at"): given["at"]} if "at" in given else {}
        try:
            request = validated(
                SearchRequest, {"query": given["q"], "user_id": given.get("user_id")} | when
            )
            rehearsal = search_as_agent(actor=self.actor, agent_id=given["agent"], request=request)
            verdict = self._verdict(given, request) if "memory" in given else None
        except FleetloreError as error:
            form.add_refusal(error)
            return {"form": form}
        hits = rehearsal.results.hits
        return {
            "form": form,
            "hits": list(zip(hits, _shares(hits), strict=True)),
            "withheld": rehearsal.withheld,
            "verdict": verdict,
            "was_run": True,
        }

    def _verdict(self, given: dict[str, Any], request: SearchRequest) -> tuple[Memory, Permission]:
        try:
            return explain_finding(
                actor=self.actor,
                agent_id=given["agent"],
                request=request,
                memory_id=given["memory"],
            )
        except NotFound:
            raise Invalid.field("memory", "No memory has this id") from None


def _shares(hits: list[MemoryReply]) -> list[list[Share]]:
    """All on one scale, so that bars can be compared between hits."""
    parts = [hit.score_parts or {} for hit in hits]
    largest = max((abs(value) for each in parts for value in each.values()), default=0) or 1
    return [
        [
            Share(signal.replace("_", " "), value, round(100 * abs(value) / largest, 1))
            for signal, value in sorted(each.items(), key=lambda part: -part[1])
            if abs(value) >= _VISIBLE_SHARE
        ]
        for each in parts
    ]

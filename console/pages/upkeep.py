"""The conflicts queue, and what the server has done to keep memories true."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse

from console.forms import Form
from console.previews import PreviewedPage
from console.rights import Right
from console.views import FormPage, Page, one
from core.actor import Actor
from core.paging import ByCursor, newest
from core.schema import Input, validated
from governance import access
from knowledge.cleanups import runs
from knowledge.cleanups.chores import RunChange
from knowledge.facts import decisions
from memory import usage
from memory.filters import MemoryFilter, matching_memories
from memory.models import Outcome, Ruling, RunKind
from memory.selectors import list_rulings, readable_rulings

_TABS = {"open": "Open", "marks": "Perhaps replaced", "rulings": "Decided"}
_QUESTIONS = {"open": Outcome.CONFLICT, "marks": Outcome.SUSPECTED}
_CHOICES = {"earlier": "Keep the earlier", "later": "Keep the later", "both": "Both are true"}
_KINDS = {
    RunKind.CRYSTALLIZE: "Crystallize: merge true duplicates",
    RunKind.DREAM: "Dream: turn clusters of episodes into durable memories",
    RunKind.READJUDICATE: "Readjudicate: replay the rules over the evidence of claims",
}


def _sides(rulings: list[Ruling]) -> list[Any]:
    return [side for ruling in rulings for side in (ruling.memory, ruling.other)]


class _Listing(Input):
    show: str | None
    memory: UUID | None


class DecisionForm(Form):
    conflict = forms.UUIDField()
    keep = forms.ChoiceField(choices=_CHOICES)


class Conflicts(FormPage):
    title = "Conflicts"
    section = "conflicts"
    template = "console/upkeep/conflicts.html"
    right = Right.SEE
    post_right = Right.REVIEW
    form_class = DecisionForm

    def context(self) -> dict[str, Any]:
        asked = validated(
            _Listing, {name: self.request.GET.get(name) for name in ("show", "memory")}
        )
        tab = asked.show if asked.show in _TABS else "open"
        found = list_rulings(actor=self.actor, memory_id=asked.memory)
        if tab == "rulings":
            found = found.exclude(outcome__in=_QUESTIONS.values())
        else:
            found = found.filter(outcome=_QUESTIONS[tab], ended_at=None)
        paging = validated(ByCursor, {"cursor": self.request.GET.get("cursor"), "limit": 25})
        rulings, cursor = newest(found, paging)
        usage.note_given(self.actor, "list", _sides(rulings))
        return {
            "tabs": _TABS,
            "tab": tab,
            "rulings": rulings,
            "cursor": cursor,
            "choices": _CHOICES,
        }

    def act(self, form: Form) -> HttpResponse:
        conflict, keep = form.cleaned_data["conflict"], form.cleaned_data["keep"]
        decisions.resolve(actor=self.actor, id=conflict, keep=keep)
        is_a_mark = self.request.GET.get("show") == "marks"
        return self.done("Decided.", self.back() + "?show=marks" * is_a_mark)


class UndoRuling(PreviewedPage):
    title = "Undo this ruling?"
    section = "conflicts"
    preview_template = "console/upkeep/undo_ruling.html"
    right = Right.REVIEW
    submit = "Undo the ruling"

    def load(self) -> None:
        readable = readable_rulings(self.actor, access.Action.READ)
        self.ruling = one(readable.filter(id=self.kwargs["ruling_id"]), "ruling")
        usage.note_given(self.actor, "get", _sides([self.ruling]))

    def back(self) -> str:
        return self.url("memory", self.ruling.memory_id)

    def change(self, actor: Actor, form: Form) -> str:
        decisions.undo_ruling(actor=actor, ruling_id=self.ruling.id)
        return "The ruling is undone."


class RunForm(Form):
    kind = forms.ChoiceField(
        label="What to do", choices=_KINDS, widget=forms.RadioSelect, initial=RunKind.CRYSTALLIZE
    )
    dry_run = forms.BooleanField(label="Only show what would change", required=False, initial=True)


class Runs(FormPage):
    title = "Clean-ups"
    section = "upkeep"
    template = "console/upkeep/runs.html"
    right = Right.OVERSEE
    post_right = Right.MANAGE
    form_class = RunForm

    def context(self) -> dict[str, Any]:
        return {"runs": self.paged(runs.all_runs(actor=self.actor))}

    def act(self, form: Form) -> HttpResponse:
        kind, dry_run = RunKind(form.cleaned_data["kind"]), form.cleaned_data["dry_run"]
        run = runs.start_run(actor=self.actor, kind=kind, dry_run=dry_run)
        return self.done("It has begun.", self.url("upkeep_run", run.id))


class RunPage(Page):
    section = "upkeep"
    template = "console/upkeep/run.html"
    right = Right.OVERSEE

    def load(self) -> None:
        self.run = runs.access_run(actor=self.actor, run_id=self.kwargs["run_id"])
        self.title = f"{self.run.kind.capitalize()}{', dry run' * self.run.dry_run}"

    def context(self) -> dict[str, Any]:
        page = self.paged(self.run.changes)
        changes = [RunChange.model_validate(change) for change in page]
        ids = [id for change in changes for id in (change.memory_id, *change.source_ids) if id]
        shown = matching_memories(self.actor, MemoryFilter()).in_bulk(ids)
        usage.note_given(self.actor, "list", list(shown.values()))
        rows = [
            (
                change,
                shown.get(change.memory_id),
                [shown[id] for id in change.source_ids if id in shown],
            )
            for change in changes
        ]
        # The console's own runs reach the whole tenant, which a narrower preview has not shown.
        is_tenant_wide = not (self.run.agent_id or self.run.fleet_id or self.run.seed_limit)
        return {"run": self.run, "rows": rows, "changes": page, "is_tenant_wide": is_tenant_wide}

"""One form for every part of a memory, be it a plain one, a document or a claim."""

import json
from typing import Any, cast, get_args

from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.utils import timezone
from pydantic_core import from_json

from audit.changes.journal import as_one, new_change
from audit.models import Kind
from console.forms import Amendment, Form, LongText, Moment
from console.views import STALE_EDIT, FormPage
from core.errors import Invalid
from core.schema import json_object, validated
from governance.models import Visibility
from knowledge.facts.claims.statements import Correction, correct_claim
from memory import usage
from memory.indexing.terms import text_terms
from memory.models import Memory, MemoryType, Status
from memory.selectors import access_memory
from memory.writing.editing import edit_memory, require_version
from memory.writing.schemas import MAX_CONTENT_LENGTH, DocumentEdit, Edit, WritableType
from memory.writing.structured import text_of

_TYPES = [each for each in get_args(get_args(WritableType)[0]) if each in MemoryType.values]
_STATUSES = [each for each in Status.values if each not in (Status.CONFLICTED, Status.DELETED)]
_CLAIMED = tuple(Correction.model_fields)
_TIMES = ("ts_valid_start", "ts_valid_end", "expires_at")
_AS_STORED = ("memory_type", "status", "visibility", "weight", "pinned", "source_uri")


class MemoryForm(Amendment):
    content = LongText(rows=8, strip=False)
    data = LongText(rows=14, help_text="A JSON object. The text that search reads is made from it.")  # type: ignore[assignment]
    subject = forms.CharField()
    predicate = forms.CharField(required=False)
    value = forms.CharField()
    object_value = forms.CharField(label="Value", required=False)
    negated = forms.BooleanField(label="It denies this value", required=False)
    multi_valued = forms.BooleanField(label="Several values can hold at once", required=False)
    title = forms.CharField(required=False, help_text="If empty, it is drawn from the text.")
    memory_type = forms.ChoiceField(label="Type")
    status = forms.ChoiceField()
    visibility = forms.ChoiceField(label="Shared with", choices=Visibility)
    weight = forms.FloatField(min_value=0, max_value=1, help_text="Its importance, from 0 to 1.")
    pinned = forms.BooleanField(
        required=False, help_text="It does not fade in rank, and no clean-up archives it."
    )
    ts_valid_start = Moment(label="True from (UTC)", required=False)
    ts_valid_end = Moment(label="True until (UTC)", required=False)
    expires_at = Moment(label="Delete it at (UTC)", required=False)
    source_uri = forms.CharField(label="Source", required=False)
    metadata = LongText(rows=3, required=False, help_text="A JSON object.")
    expected_version = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, data: Any, memory: Memory) -> None:
        initial = _parts_of(memory)
        super().__init__(data, initial=initial)
        self.fields = {name: field for name, field in self.fields.items() if name in initial}
        for name, offered in (("memory_type", _TYPES), ("status", _STATUSES)):
            names = dict.fromkeys([*offered, initial[name]])
            self.fields[name].choices = [(each, each) for each in names]  # type: ignore[attr-defined]
        self.fields["title"].widget.attrs["placeholder"] = "" if initial["title"] else memory.title

    def changes(self) -> dict[str, Any]:
        """What was touched, as an edit takes it."""
        names = set(self.changed_data) - {"expected_version"}
        changes = {name: self.cleaned_data[name] for name in names}
        for name in names & {"data", "metadata"}:
            changes[name] = _object_in(name, changes[name])
        return {name: None if value == "" else value for name, value in changes.items()}


def _parts_of(memory: Memory) -> dict[str, Any]:
    parts = {name: getattr(memory, name) for name in _AS_STORED}
    # A browser shows whole seconds, and sends them back.
    parts |= {n: (at := getattr(memory, n)) and at.replace(microsecond=0) for n in _TIMES}
    parts["title"] = memory.title if memory.title_is_stated else ""
    parts |= {"metadata": _as_text(memory.metadata), "expected_version": memory.version}
    if hasattr(memory, "claim"):
        said = {
            name: getattr(memory.claim, name) for name in ("subject", "negated", "multi_valued")
        }
        return parts | said | {"predicate": memory.predicate, "value": memory.object_value}
    if memory.predicate or memory.object_value:
        parts |= {"predicate": memory.predicate, "object_value": memory.object_value}
    if memory.doc_id is not None:
        return parts | {"data": _as_text(memory.data)}
    return parts | {"content": memory.content.replace("\r\n", "\n")}


def _as_text(value: dict[str, Any] | None) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) if value else ""


def _object_in(name: str, text: str) -> dict[str, Any]:
    try:
        value = from_json(text or "{}", allow_inf_nan=False)
    except ValueError as error:
        raise Invalid.field(name, f"This is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise Invalid.field(name, "It must be a JSON object, between { and }")
    try:
        return json_object(value, max_bytes=MAX_CONTENT_LENGTH)
    except ValueError as error:
        raise Invalid.field(name, str(error)) from None


def _contradicts_its_title(memory: Memory, content: str) -> bool:
    """Whether the title has a word that the new text has dropped."""
    dropped = text_terms(memory.content).keys() - text_terms(content).keys()
    return memory.title_is_stated and not dropped.isdisjoint(text_terms(memory.title))


class EditMemory(FormPage):
    title = "Edit a memory"
    section = "memories"
    template = "console/memories/edit.html"
    if_stale = STALE_EDIT
    intro = "The earlier version is kept. Once you have rewritten it, its author no longer can."

    def load(self) -> None:
        memory = access_memory(self.actor, self.kwargs["memory_id"])
        self.memory = memory.parent or memory
        usage.note_given(self.actor, "get", [self.memory])
        self.is_claim = hasattr(self.memory, "claim")
        if self.is_claim:
            self.title = "Edit a claim"
            self.intro = (
                "Its evidence is for what it says now. If you change that, a claim on your word "
                "takes its place, and this one is kept as outdated. What it cites is left as it is."
            )
        elif self.memory.doc_id is not None:
            self.title = "Edit a document"

    def back(self) -> str:
        return self.url("memory", self.memory.id)

    def make_form(self, data: Any) -> MemoryForm:
        return MemoryForm(data, self.memory)

    def act(self, form: Form) -> HttpResponse:
        changes, said = cast(MemoryForm, form).changes(), "Saved."
        if not changes:
            return self.done("Nothing was changed.", self.back())
        # Nobody shares or confirms words that they have not seen.
        if changes.keys() & {"visibility", "status"}:
            require_version(self.memory, form.cleaned_data["expected_version"])
        if (ends := changes.get("expires_at")) and ends <= timezone.now():
            raise Invalid.field("expires_at", "This time has passed. To delete it now, use Delete")
        if "data" in changes:
            changes["content"] = text_of(changes["data"])
        is_rewritten = changes.get("content") and "title" not in changes
        if is_rewritten and _contradicts_its_title(self.memory, changes["content"]):
            changes["title"] = None
            said += " Its title had words that you took out, so it is now drawn from the text."
        if self.is_claim and changes.keys() & _CLAIMED:
            saved = self._correct(form, {n: v for n, v in changes.items() if n not in _CLAIMED})
        else:
            saved = self._edit(self.memory, changes)
        return self.done(said, self.url("memory", saved.id))

    def _edit(self, memory: Memory, changes: dict[str, Any]) -> Memory:
        how = {"metadata_mode": "replace", "expected_version": memory.version}
        edit = validated(DocumentEdit if "data" in changes else Edit, changes | how)
        return edit_memory(actor=self.actor, memory_id=memory.id, edit=edit)

    def _correct(self, form: Form, other_changes: dict[str, Any]) -> Memory:
        correction = validated(Correction, {name: form.cleaned_data[name] for name in _CLAIMED})
        with transaction.atomic(), as_one(new_change(self.actor, Kind.WRITE)):
            new = correct_claim(actor=self.actor, claim_id=self.memory.id, correction=correction)
            return self._edit(new, other_changes) if other_changes else new

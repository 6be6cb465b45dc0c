from typing import Any

from django import forms
from django.http import HttpResponse
from pydantic import TypeAdapter, ValidationError

from console.forms import Form
from console.pickers import FleetField
from console.previews import PreviewedPage
from console.views import FormPage, Page
from core.actor import Actor
from core.schema import validated
from fleetlore_common.sources import SUFFIXES
from governance.identity import as_author
from governance.models import Visibility
from knowledge.sources import catalogue, commits, proposals
from knowledge.sources.api import CommitBody, caveats_of
from knowledge.sources.formats import Source
from memory import usage

_FACTS = TypeAdapter(list[proposals.Proposal])


class Sources(Page):
    title = "Sources"
    section = "sources"
    template = "console/sources/sources.html"

    def context(self) -> dict[str, Any]:
        prefix = self.request.GET.get("prefix", "").replace("\0", "").strip()
        listed = self.paged(catalogue.list_sources(self.actor, prefix))
        sources = catalogue.described(self.actor, list(listed))
        return {"listed": listed, "sources": sources, "prefix": prefix}


class SourcePage(Page):
    section = "sources"
    template = "console/sources/source.html"

    def load(self) -> None:
        self.source = catalogue.read_source(self.actor, self.kwargs["source_id"])
        self.title = self.source.source_uri

    def context(self) -> dict[str, Any]:
        _, passages = catalogue.access_source(self.actor, self.source.id)
        listed = self.paged(passages.order_by("status", "id"))
        usage.note_given(self.actor, "list", list(listed))
        return {"source": self.source, "listed": listed}


class RemoveSource(PreviewedPage):
    section = "sources"
    submit = "Remove"
    is_dangerous = True

    def load(self) -> None:
        self.source = catalogue.read_source(self.actor, self.kwargs["source_id"])
        self.title = f"Remove {self.source.source_uri}?"

    def change(self, actor: Actor, form: Form) -> str:
        return (
            f"Passages deleted: {catalogue.remove_source(actor=actor, source_id=self.source.id)}."
        )


class ReadersForm(Form):
    source_uri = forms.CharField(
        label="Address",
        required=False,
        max_length=2000,
        help_text="The file's name if left out. The same address and readers replace a source.",
    )
    fleet_id = FleetField(none="All fleets")
    visibility = forms.ChoiceField(label="Shared with", choices=Visibility.choices[1:])


class FileForm(ReadersForm):
    file = forms.FileField(
        help_text="Drop one here, or choose it.",
        widget=forms.FileInput({"accept": ",".join(sorted(SUFFIXES)), "class": "drop"}),
    )
    field_order = ["file"]


class PreviewedForm(ReadersForm):
    facts = forms.CharField()
    doc_hash = forms.CharField()

    def clean_facts(self) -> list[proposals.Proposal]:
        try:
            return _FACTS.validate_json(self.cleaned_data["facts"])
        except ValidationError:
            raise forms.ValidationError("These are not a preview's facts.") from None


class AddSource(FormPage):
    title = "Add a file"
    section = "sources"
    template = "console/sources/add.html"
    submit = "Preview"

    def load(self) -> None:
        self.title = "Replace a source" if self.request.GET.get("source_uri") else self.title

    def initial(self) -> dict[str, Any]:
        return {name: self.request.GET.get(name) for name in ReadersForm.base_fields}

    def make_form(self, data: Any) -> Form:
        if data is not None and "facts" in data:
            return PreviewedForm(data)
        return FileForm(data, None if data is None else self.request.FILES, initial=self.initial())

    def act(self, form: Form) -> HttpResponse:
        return self._store(form) if isinstance(form, PreviewedForm) else self._preview(form)

    def _preview(self, form: Form) -> HttpResponse:
        author, file = as_author(self.actor), form.cleaned_data["file"]
        uri = form.cleaned_data["source_uri"] or file.name
        body = self._body(form, facts=[], source_uri=uri)
        read = proposals.preview(
            actor=author,
            source=Source(file.read(), file.name),
            format=None,
            source_uri=uri,
            focus=None,
            use_llm=True,
        )
        held, absent = commits.foresee(author, read, uri, body.fleet_id, body.visibility)
        usage.note_given(self.actor, "list", absent)
        hidden = form.given() | {"source_uri": uri, "doc_hash": read.doc_hash}
        hidden["facts"] = _FACTS.dump_json(read.facts, exclude_none=True).decode()
        del hidden["file"]
        return self.show(
            "console/sources/preview.html",
            title=f"Store {uri}?",
            new=[(number, fact) for number, fact in enumerate(read.facts) if number not in held],
            kept=len(held),
            source={"fleet_id": body.fleet_id if body.visibility == Visibility.TEAM else None},
            absent=absent,
            warnings=caveats_of(read) or [],
            hidden=hidden,
        )

    def _store(self, form: Form) -> HttpResponse:
        left_out = set(self.request.POST.getlist("leave_out"))
        facts = [f for n, f in enumerate(form.cleaned_data["facts"]) if str(n) not in left_out]
        body = self._body(form, facts=facts, source_uri=form.cleaned_data["source_uri"])
        fields = {name: getattr(body, name) for name in ("facts", "fleet_id", "visibility", "url")}
        done = commits.commit(
            actor=as_author(self.actor), run_id=None, doc_hash=body.doc_hash, **fields
        )
        said = f"Passages added: {len(done.created)}, outdated: {len(done.outdated)}."
        if done.errors:
            said += f" Refused: {len(done.errors)}. {next(iter(done.errors.values())).message}"
        if done.is_stale:
            said += " The preview was over a day old, so nothing was compared with it."
        return self.done(said, self.back())

    def _body(self, form: Form, *, facts: list[proposals.Proposal], source_uri: str) -> CommitBody:
        given = {
            k: v for k, v in form.given().items() if k in ("fleet_id", "visibility", "doc_hash")
        }
        return validated(CommitBody, given | {"facts": facts, "url": source_uri})

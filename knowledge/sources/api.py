import base64
import codecs
import time
from typing import Annotated, Any
from uuid import UUID

from django.urls import path
from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.api.json import Parser, Upload, UploadParser
from core.errors import BadRequest
from core.outbound import WebAddress
from core.schema import Label, Name, Output, Text
from governance.identity import act_as, enrol
from governance.models import Visibility
from governance.screening import Screen
from knowledge.sources import commits, proposals
from knowledge.sources.formats import Format, Source
from knowledge.sources.proposals import MAX_FACTS, Proposal
from memory.api.writes import Authored
from memory.parameters import Acting
from memory.search.api import Caveat
from tenants.limits import Rate

DEFAULT_AGENT = "ingest-agent"


def ingester(actor: Actor, body: Authored) -> Actor:
    return enrol(act_as(actor, body.agent_id or actor.agent_id or DEFAULT_AGENT), body.fleet_id)


def _file(value: Any) -> Any:
    try:
        return (
            value
            if isinstance(value, Upload)
            else Upload(base64.b64decode("".join(value.split()), validate=True))
        )
    except (ValueError, AttributeError):
        raise ValueError("Expected a file in base64") from None


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("No such text encoding") from None
    return codecs.lookup(name).name


File = Annotated[Any, BeforeValidator(_file), WithJsonSchema({"type": "string", "format": "byte"})]


class PreviewBody(Authored):
    url: WebAddress | None = None
    content: Annotated[str, Text(4 * 1024 * 1024)] | None = None
    file: File | None = None
    """In base64, or as a part of a `multipart/form-data` request. Give one of these three."""
    format: Format | None = None
    """Found from the file's name and first bytes if left out."""
    encoding: Annotated[Label, AfterValidator(_encoding)] | None = None
    """For a text `file` that is neither Unicode nor Windows-1252."""
    source_uri: Annotated[str, Text(2000)] | None = None
    """What the facts cite. The URL or the file's name if left out."""
    focus: Label | None = None
    use_llm: bool = True

    def source(self) -> Source | str:
        given = [each for each in (self.url, self.content, self.file) if each is not None]
        if len(given) != 1:
            raise BadRequest("Give one of url, content and file.")
        if self.content is not None:
            return Source(self.content, self.source_uri or "")
        if self.file is not None:
            name = self.file.name or self.source_uri or ""
            return Source(self.file.data, name, encoding=self.encoding)
        return str(self.url)


class PreviewReply(Output):
    url: str | None
    format: Format
    content_length: int
    doc_hash: str
    """SHA-256 of the text as it was read, after redaction."""
    sections: int
    facts: list[Proposal]
    warnings: list[Caveat] | None
    chunk_ms: int


class CommitBody(Authored):
    facts: Annotated[list[Proposal], Field(max_length=MAX_FACTS)]
    visibility: Visibility | None = None
    url: Annotated[str, Text(2000)] | None = None
    """What facts with no `source_uri` cite."""
    run_id: Name | None = None
    doc_hash: Label | None = None


class FactError(Output):
    index: int
    code: str
    message: str


class CommitReply(Output):
    url: str | None
    run_id: str
    """What to undo it by."""
    facts_extracted: int
    memories_created: int
    memory_ids: list[UUID]
    skipped_duplicates: int
    errored: int
    errors: list[FactError]
    outdated_ids: list[UUID]
    """The source's passages that its file no longer has."""
    warnings: list[Caveat] | None
    ingest_ms: int


class UndoneIngest(Output):
    run_id: str
    deleted: int


def caveats_of(result: proposals.Preview) -> list[Caveat] | None:
    caveats = []
    if encoding := result.document.assumed_encoding:
        message = f"It was read as {encoding}. If that is wrong, give encoding."
        caveats.append(Caveat(code="ENCODING_ASSUMED", message=message))
    if blank := [n for n, page in enumerate(result.document.pages, start=1) if not page.strip()]:
        message = "Some pages hold no text. If they are scans, they need OCR first."
        caveats.append(Caveat(code="PAGES_WITHOUT_TEXT", message=message, details={"pages": blank}))
    for loss, pages in result.document.losses.items():
        details = {"pages": pages} if pages else None
        caveats.append(Caveat(code=loss.name, message=loss.value, details=details))
    if suspect := result.suspect_facts():
        message = "Some facts look like attacks, and a commit would hold or refuse them."
        caveats.append(Caveat(code="SUSPECT_CONTENT", message=message, details={"facts": suspect}))
    if result.llm_failure:
        message = f"Some of it was split without the LLM. {result.llm_failure}"
        caveats.append(Caveat(code="LLM_SKIPPED", message=message))
    return caveats or None


def _commit_caveats(result: commits.Committed) -> list[Caveat] | None:
    caveats = []
    if result.is_stale:
        message = (
            "No preview of the last day has this address and doc_hash, so nothing is outdated."
        )
        caveats.append(Caveat(code="PREVIEW_UNKNOWN", message=message))
    if result.left:
        message = "Some passages are no longer in the file, but you may not edit them."
        caveats.append(Caveat(code="PASSAGES_LEFT", message=message, details={"ids": result.left}))
    return caveats or None


class PreviewView(APIView):
    rate = Rate.BULK
    parser_classes = [Parser, UploadParser]

    @endpoint("preview_ingest")
    def post(self, actor: Actor, body: PreviewBody) -> PreviewReply:
        """Turn a file or a page into cited facts. None of its text is stored."""
        started = time.perf_counter()
        actor = act_as(actor, body.agent_id)
        result = proposals.preview(
            actor=actor,
            source=body.source(),
            format=body.format,
            source_uri=body.source_uri or body.url or (body.file and body.file.name) or None,
            focus=body.focus,
            use_llm=body.use_llm,
        )
        return PreviewReply(
            url=body.url and Screen("read").text(body.url),
            format=result.document.format,
            content_length=sum(map(len, result.document.pages)),
            doc_hash=result.doc_hash,
            sections=result.sections,
            facts=result.facts,
            warnings=caveats_of(result),
            chunk_ms=round((time.perf_counter() - started) * 1000),
        )


class CommitView(APIView):
    rate = Rate.BULK

    @endpoint("commit_ingest", wrapper=PREVIEWED)
    def post(self, actor: Actor, body: CommitBody) -> CommitReply:
        """Store a preview's facts, all or some, as they are or edited. It is safe to repeat."""
        started = time.perf_counter()
        result = commits.commit(
            actor=ingester(actor, body),
            facts=body.facts,
            fleet_id=body.fleet_id,
            visibility=body.visibility,
            run_id=body.run_id,
            url=body.url,
            doc_hash=body.doc_hash,
        )
        return CommitReply(
            url=body.url and Screen("read").text(body.url),
            run_id=result.run_id,
            facts_extracted=len(body.facts),
            memories_created=len(result.created),
            memory_ids=result.created,
            skipped_duplicates=result.duplicates,
            errored=len(result.errors),
            errors=[
                FactError(index=n, code=e.code, message=e.message) for n, e in result.errors.items()
            ],
            outdated_ids=result.outdated,
            warnings=_commit_caveats(result),
            ingest_ms=round((time.perf_counter() - started) * 1000),
        )


class UndoView(APIView):
    @endpoint("undo_ingest", wrapper=PREVIEWED)
    def post(self, actor: Actor, run_id: Name, query: Acting) -> UndoneIngest:
        """Take back one commit. What it added goes, and what it outdated returns."""
        deleted = commits.undo(actor=act_as(actor, query.agent_id), run_id=run_id)
        return UndoneIngest(run_id=run_id, deleted=deleted)


urlpatterns = [
    path("ingest/preview", PreviewView.as_view()),
    path("ingest/commit", CommitView.as_view()),
    path("ingest/undo/<run_id>", UndoView.as_view()),
]

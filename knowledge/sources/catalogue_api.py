from typing import Annotated
from uuid import UUID

from django.urls import path
from pydantic import Field
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.paging import Offset, page
from core.patterns import Matching
from core.schema import Output, Text, few_entries
from governance.identity import act_as
from governance.models import Visibility
from knowledge.sources import catalogue
from knowledge.sources.api import ingester
from knowledge.sources.catalogue import IngestedSource, SourceDetail
from memory.api.writes import Authored
from memory.parameters import Acting

MAX_COMPARED_FILES = 1000

Uri = Annotated[str, Text(2000)]
Sha256 = Annotated[
    str,
    Field(max_length=64),
    Matching(r"^[0-9a-f]{64}$", "Expected a SHA-256, as 64 lower-case hexadecimal digits"),
]


class SourcesQuery(Acting):
    prefix: Uri | None = None
    """What their `source_uri` starts with."""
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    offset: Offset = 0


class SourcePage(Output):
    items: list[IngestedSource]
    has_more: bool


class RemovedSource(Output):
    deleted: int


class Files(Authored):
    files: Annotated[
        dict[Uri, Sha256], Field(max_length=MAX_COMPARED_FILES), few_entries(MAX_COMPARED_FILES)
    ]
    """The SHA-256 of each file's bytes, by its `source_uri`."""
    root: Uri | None = None
    visibility: Visibility | None = None


class ComparedFiles(Output):
    changed: list[str]
    """Those that you have not ingested whole, as they are now, for these readers."""
    others: list[IngestedSource]
    """The sources with these readers that lie under `root`, and are not among the files."""


class SourcesView(APIView):
    @endpoint("list_sources")
    def get(self, actor: Actor, query: SourcesQuery) -> SourcePage:
        """The ingested files and pages, by their address."""
        actor = act_as(actor, query.agent_id)
        found = page(catalogue.list_sources(actor, query.prefix), query.limit, offset=query.offset)
        return SourcePage(items=catalogue.described(actor, found.items), has_more=found.has_more)


class SourceView(APIView):
    @endpoint("get_source")
    def get(self, actor: Actor, source_id: UUID, query: Acting) -> SourceDetail:
        """A source with its versions. `GET /memories?source_uri=` has its passages."""
        return catalogue.read_source(act_as(actor, query.agent_id), source_id)

    @endpoint("remove_source", wrapper=PREVIEWED)
    def delete(self, actor: Actor, source_id: UUID, query: Acting) -> RemovedSource:
        """Delete all of its passages, as one change."""
        actor = act_as(actor, query.agent_id)
        return RemovedSource(deleted=catalogue.remove_source(actor=actor, source_id=source_id))


class CompareView(APIView):
    @endpoint("compare_files")
    def post(self, actor: Actor, body: Files) -> ComparedFiles:
        """Which files need to be ingested again. It changes nothing."""
        changed, others = catalogue.compare_files(
            actor=ingester(actor, body),
            files=body.files,
            root=body.root,
            fleet_id=body.fleet_id,
            visibility=body.visibility,
        )
        return ComparedFiles(changed=changed, others=others)


urlpatterns = [
    path("sources", SourcesView.as_view()),
    path("sources/<source_id>", SourceView.as_view()),
    path("ingest/compare", CompareView.as_view()),
]

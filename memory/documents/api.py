from django.urls import path
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Label, Name, Output
from governance.identity import act_as
from memory.documents import services
from memory.documents.schemas import (
    CollectionSize,
    DocId,
    Document,
    Match,
    Page,
    Query,
    Search,
    Upsert,
)
from memory.parameters import Acting
from tenants.limits import Rate


class NewDocument(Upsert, Acting):
    pass


class DocumentPage(Page, Acting):
    pass


class DocumentQuery(Query, Acting):
    pass


class DocumentSearch(Search, Acting):
    pass


class InCollection(Acting):
    collection: Label


class InFleet(Acting):
    fleet_id: Name | None = None


class Matches(Output):
    collection: str | None
    count: int
    results: list[Match]


class DocumentsView(APIView):
    @endpoint("list_documents")
    def get(self, actor: Actor, query: DocumentPage) -> list[Document]:
        """A collection's documents, oldest first."""
        everything = Query(**query.model_dump(include=set(Page.model_fields)))
        return services.query_documents(actor=act_as(actor, query.agent_id), query=everything)

    @endpoint("put_document")
    def post(self, actor: Actor, body: NewDocument) -> Document:
        """Create or replace the document with this `doc_id`. In `skills`, propose a skill."""
        return services.put_document(actor=act_as(actor, body.agent_id), upsert=body)


class DocumentView(APIView):
    @endpoint("get_document")
    def get(self, actor: Actor, doc_id: DocId, query: InCollection) -> Document:
        """One document."""
        actor = act_as(actor, query.agent_id)
        return services.get_document(actor=actor, collection=query.collection, doc_id=doc_id)

    @endpoint("delete_document", status=204, wrapper=PREVIEWED)
    def delete(self, actor: Actor, doc_id: DocId, query: InCollection) -> None:
        """Delete a document, or deprecate a skill."""
        actor = act_as(actor, query.agent_id)
        services.delete_document(actor=actor, collection=query.collection, doc_id=doc_id)


class CollectionsView(APIView):
    @endpoint("list_collections")
    def get(self, actor: Actor, query: InFleet) -> list[CollectionSize]:
        """The collections in which the caller sees any document, by name."""
        actor = act_as(actor, query.agent_id)
        return services.list_collections(actor=actor, fleet_id=query.fleet_id)


class QueryView(APIView):
    rate = Rate.READ

    @endpoint("query_documents", changes=False)
    def post(self, actor: Actor, body: DocumentQuery) -> list[Document]:
        """The documents whose data has these values."""
        return services.query_documents(actor=act_as(actor, body.agent_id), query=body)


class SearchView(APIView):
    rate = Rate.SEARCH

    @endpoint("search_documents", changes=False)
    def post(self, actor: Actor, body: DocumentSearch) -> Matches:
        """Find documents by meaning and by keyword, best first."""
        found = services.search_documents(actor=act_as(actor, body.agent_id), request=body)
        return Matches(collection=body.collection, count=len(found), results=found)


urlpatterns = [
    path("collections", CollectionsView.as_view()),
    path("documents", DocumentsView.as_view()),
    path("documents/query", QueryView.as_view()),
    path("documents/search", SearchView.as_view()),
    path("documents/<path:doc_id>", DocumentView.as_view()),
]

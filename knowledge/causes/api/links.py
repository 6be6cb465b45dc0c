from typing import Annotated
from uuid import UUID

from django.http import StreamingHttpResponse
from django.urls import path
from pydantic import Field
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.paging import page
from core.schema import Output
from governance.identity import act_as
from knowledge.causes import links
from knowledge.causes.graphml import export_graph
from knowledge.causes.questions import LinkReply
from memory.models import Origin, Relation
from memory.parameters import Acting


class NewLink(links.Statement, Acting):
    pass


class LinksQuery(Acting):
    memory_id: UUID | None = None
    """Only those from or to this memory."""
    relation: Relation | None = None
    origin: Origin | None = None
    limit: Annotated[int, Field(ge=1, le=500)] = 100
    cursor: UUID | None = None


class LinkPage(Output):
    items: list[LinkReply]
    next_cursor: str | None


class LinksView(APIView):
    @endpoint("list_links")
    def get(self, actor: Actor, query: LinksQuery) -> LinkPage:
        """The links whose both ends the caller may see, oldest first."""
        wanted = {"relation": query.relation, "origin": query.origin}
        found = links.links_of(actor=act_as(actor, query.agent_id), memory_id=query.memory_id)
        found = found.filter(**{name: value for name, value in wanted.items() if value})
        listed = page(found, query.limit, cursor=query.cursor)
        items = list(map(LinkReply.model_validate, listed.items))
        return LinkPage(items=items, next_cursor=listed.next_cursor)

    @endpoint("add_link", status=201)
    def post(self, actor: Actor, body: NewLink) -> LinkReply:
        """State a link. It takes the place of a guessed one, and a repeat adds nothing."""
        link = links.add_link(actor=act_as(actor, body.agent_id), statement=body)
        return LinkReply.model_validate(link)


class LinkView(APIView):
    @endpoint("retract_link", status=204, wrapper=PREVIEWED)
    def delete(self, actor: Actor, link_id: UUID, query: Acting) -> None:
        """Retract a link."""
        links.retract_link(actor=act_as(actor, query.agent_id), link_id=link_id)


class GraphView(APIView):
    @endpoint("export_graphml", replies={(200, "application/graphml+xml"): bytes})
    def get(self, actor: Actor, query: Acting) -> StreamingHttpResponse:
        """Every memory and link that the caller may see, as GraphML."""
        return export_graph(actor=act_as(actor, query.agent_id))


urlpatterns = [
    path("memory/links", LinksView.as_view()),
    path("memory/links/<link_id>", LinkView.as_view()),
    path("memory/graphml", GraphView.as_view()),
]

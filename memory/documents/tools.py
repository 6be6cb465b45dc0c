from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from core.schema import Input, Label, Name, Output
from core.tools import Call, tool
from governance.tools import UserArguments
from memory.documents import services
from memory.documents.schemas import CollectionSize, DocId, Document, Match, Query, Search, Upsert
from tenants.limits import Rate


class Operation(UserArguments):
    op: Literal["write", "read", "query", "delete", "list_collections", "search"]
    collection: Label | None = None
    doc_id: DocId | None = None
    data: dict[str, Any] | None = None
    """For `write`. It replaces all that was there. Put what it is about in `summary`."""
    where: dict[str, Any] | None = None
    """For `query`: keys of the data, each with a value or with operators, as in {"gte": 2}."""
    order_by: Label | None = None
    order: Literal["asc", "desc"] = "asc"
    limit: Annotated[int, Field(ge=1, le=100)] = 20
    offset: int = 0
    fleet_id: Name | None = None
    query: str | None = None
    """For `search`."""
    top_k: int = 5


class _Anywhere(Input):
    fleet_id: Name | None = None


class _Named(Input):
    collection: Label
    doc_id: DocId


class Written(Output):
    ok: Literal[True] = True
    collection: str
    doc_id: str
    action: Literal["created", "updated"]
    indexed: Literal[True] = True
    status: str | None = None
    """Of a skill. One that is not `active` waits for a person, and cannot be read until then."""


class Removed(Output):
    ok: Literal[True] = True
    collection: str
    doc_id: str
    deleted: Literal[True] = True


class Results(Output):
    collection: str | None
    count: int
    results: list[Document] | list[Match]


class Collections(Output):
    collections: list[CollectionSize]
    count: int


def _rate(given: Mapping[str, Any]) -> Rate:
    rates = {"write": Rate.WRITE, "delete": Rate.WRITE, "search": Rate.SEARCH}
    return rates.get(str(given.get("op")), Rate.READ)


@tool("destroys", _rate)
def caura_doc(call: Call, given: Operation) -> Written | Document | Results | Removed | Collections:
    """JSON documents, each named by a collection and a doc_id: `write`, `read`, `delete`, `query`
    by values, `search` by meaning, or `list_collections`. Approved skills are in the
    collection `skills`, and a write there proposes one."""
    actor = given.actor(call)
    found: list[Document] | list[Match]
    match given.op:
        case "write":
            made = services.put_document(actor=actor, upsert=given.into(Upsert))
            action: Any = "created" if made.created_at == made.updated_at else "updated"
            status = made.data["status"] if made.collection == "skills" else None
            named: Any = {"collection": made.collection, "doc_id": made.doc_id}
            return Written(**named, action=action, status=status)
        case "read":
            return services.get_document(actor=actor, **dict(given.into(_Named, "fleet_id")))
        case "delete":
            named = dict(given.into(_Named))
            services.delete_document(actor=actor, **named)
            return Removed(**named)
        case "list_collections":
            fleet_id = given.into(_Anywhere, fleet_id=call.fleet_id).fleet_id
            sizes = services.list_collections(actor=actor, fleet_id=fleet_id)
            return Collections(collections=sizes, count=len(sizes))
        case "query":
            query = given.into(Query, fleet_id=call.fleet_id)
            found = services.query_documents(actor=actor, query=query)
        case "search":
            request = given.into(Search, fleet_id=call.fleet_id)
            found = services.search_documents(actor=actor, request=request)
    return Results(collection=given.collection, count=len(found), results=found)

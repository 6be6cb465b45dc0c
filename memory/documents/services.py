"""What can be done with the documents of any collection."""

import heapq
from itertools import chain
from typing import Any

from django.db.models import F, Func, JSONField, Value

from core.actor import Actor
from core.paging import page
from governance import access
from memory.documents.collections import SPECIAL, Collection, collection_named
from memory.documents.schemas import CollectionSize, Document, Match, Query, Search, Upsert
from memory.json_filters import JsonFilter

_COLUMNS = ("doc_id", "created_at", "updated_at")


def put_document(*, actor: Actor, upsert: Upsert) -> Document:
    return collection_named(upsert.collection).put(actor, upsert)


def get_document(*, actor: Actor, collection: str, doc_id: str) -> Document:
    within = collection_named(collection)
    return within.hand_over(actor, "get", [within.access(actor, doc_id)])[0]


def delete_document(*, actor: Actor, collection: str, doc_id: str) -> None:
    collection_named(collection).delete(actor, doc_id)


def query_documents(*, actor: Actor, query: Query) -> list[Document]:
    within = collection_named(query.collection)
    rows, wanted = within.rows(actor, access.Action.BROWSE), JsonFilter(query.where)
    wanted.require_unmasked("where")
    wanted.require_known_operators("where", rows, "body")
    if query.fleet_id is not None:
        access.require_fleet_readable(actor, query.fleet_id)
        rows = rows.filter(fleet_id=query.fleet_id)
    rows = rows.filter(*wanted.on("body"))
    by = query.order_by or "created_at"
    in_data = Func(F("body"), Value(by), function="jsonb_extract_path", output_field=JSONField())
    key: Any = F(by) if by in _COLUMNS else in_data
    order = key.desc(nulls_last=True) if query.order == "desc" else key.asc(nulls_last=True)
    found = page(rows.order_by(order, "doc_id"), query.limit, offset=query.offset).items
    return within.hand_over(actor, "list", found)


def search_documents(*, actor: Actor, request: Search) -> list[Match]:
    if request.fleet_id is not None:
        access.require_fleet_readable(actor, request.fleet_id)
    if request.collection is not None:
        return collection_named(request.collection).search(actor, request)
    each = [within.search(actor, request) for within in (Collection(""), *SPECIAL.values())]
    return list(heapq.merge(*each, key=lambda match: -(match.similarity or 0)))[: request.top_k]


def list_collections(*, actor: Actor, fleet_id: str | None) -> list[CollectionSize]:
    if fleet_id is not None:
        access.require_fleet_readable(actor, fleet_id)
    each = [kind.sizes(actor, fleet_id).items() for kind in (Collection(""), *SPECIAL.values())]
    return [CollectionSize(name=name, count=count) for name, count in sorted(chain(*each))]

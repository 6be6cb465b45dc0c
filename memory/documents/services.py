"""What can be done with the documents of any collection."""

import heapq
from itertools import chain
from typing import Any

from django.db.models import F

from core.actor import Actor
from core.errors import Invalid
from core.paging import page
from governance import access
from governance.screening import Screen
from memory.documents.collections import SPECIAL, Collection, collection_named
from memory.documents.schemas import CollectionSize, Document, Match, Query, Search, Upsert
from memory.filters import json_equals, json_value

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
    rows = within.rows(actor, access.Action.BROWSE)
    if query.fleet_id is not None:
        access.require_fleet_readable(actor, query.fleet_id)
        rows = rows.filter(fleet_id=query.fleet_id)
    # An empty answer would be taken to mean that there is no such document.
    if Screen("read").fields({"data": query.where}) != {"data": query.where}:
        raise Invalid.field("where", "Holds a value that is masked when it is stored")
    rows = rows.filter(*(json_equals("body", *entry) for entry in query.where.items()))

    by = query.order_by or "created_at"
    key: Any = F(by) if by in _COLUMNS else json_value("body", by)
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

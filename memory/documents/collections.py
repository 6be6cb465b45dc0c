"""Where documents are kept. An ordinary one is a memory, and so is governed like any other."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from core.actor import Actor
from core.errors import Conflict, Invalid, NotFound
from core.schema import json_object
from governance import access
from governance.identity import as_author, enrol
from governance.screening import Screen
from governance.users import user_ids
from memory import usage
from memory.documents.schemas import Document, Match, Search, Upsert
from memory.models import LIVE_STATUSES, Memory
from memory.search.pipeline import hand_over, search
from memory.search.request import SearchRequest
from memory.selectors import readable_memories, visible
from memory.writing.creating import write_memory
from memory.writing.deleting import delete_memory
from memory.writing.duplicates import Duplicate
from memory.writing.editing import edit_memory
from memory.writing.schemas import MAX_CONTENT_LENGTH, DocumentDraft, DocumentEdit
from memory.writing.structured import text_of

_STANDING = Q(collection__isnull=False, status__in=LIVE_STATUSES)
# A long document may take several places among the hits, one for each chunk.
_HITS_FOR_EACH = 4


class _AmongDocuments(SearchRequest):
    collections: list[str]
    fleet_id: str | None

    def among(self) -> Q:
        wanted = {"collection__in": self.collections, "fleet_id": self.fleet_id}
        return _STANDING & Q(**{lookup: value for lookup, value in wanted.items() if value})


class Collection:
    """An app that keeps a collection in its own way subclasses this, and lists it in `SPECIAL`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def rows(self, actor: Actor, action: access.Action) -> QuerySet[Any]:
        """With `doc_id`, `fleet_id`, `created_at`, `updated_at`, and the data as `body`."""
        inside = Q(collection__in=_spellings(self.name), parent=None) & _not_shadowed(actor)
        return Memory.objects.filter(visible(actor, action), _STANDING, inside).alias(
            body=F("data")
        )

    def sizes(self, actor: Actor, fleet_id: str | None) -> dict[str, int]:
        """How many documents each collection of this kind shows the actor."""
        rows = Memory.objects.filter(visible(actor, access.Action.BROWSE), _STANDING, parent=None)
        rows = rows.filter(fleet_id=fleet_id) if fleet_id else rows
        return dict(rows.values_list("collection").annotate(Count("id")))

    def hand_over(self, actor: Actor, through: str, rows: Iterable[Any]) -> list[Document]:
        memories = list(rows)
        usage.note_given(actor, through, memories)
        return _described(memories)

    def find(self, actor: Actor, doc_id: str) -> Any:
        """Each end user has names of their own, so it takes naming one to find theirs."""
        rows = self.rows(access.for_one_user(actor), access.Action.READ)
        return rows.filter(doc_id__in=_spellings(doc_id)).first()

    def access(self, actor: Actor, doc_id: str) -> Any:
        if (row := self.find(actor, doc_id)) is None:
            raise NotFound("No such document.")
        return row

    def put(self, actor: Actor, upsert: Upsert) -> Document:
        try:
            json_object(upsert.data, max_bytes=MAX_CONTENT_LENGTH)
        except ValueError as error:
            raise Invalid.field("data", str(error)) from None
        stored = self.find(actor, upsert.doc_id)
        if stored is None or stored.user_key != actor.user_key:
            try:
                return _described([_create(actor, upsert)])[0]
            except Duplicate:
                # Another request has just made it, or it is hidden from this one.
                stored = self.find(actor, upsert.doc_id)
                if stored is None or stored.user_key != actor.user_key:
                    raise Conflict("This doc_id is taken.", code="DOC_ID_TAKEN") from None
        return _described([_replace(actor, stored, upsert)])[0]

    def delete(self, actor: Actor, doc_id: str) -> None:
        delete_memory(actor=actor, memory_id=self.access(actor, doc_id).id)

    def search(self, actor: Actor, request: Search) -> list[Match]:
        among = _AmongDocuments(
            query=request.query,
            top_k=_HITS_FOR_EACH * request.top_k,
            collections=_spellings(request.collection) if request.collection else [],
            fleet_id=request.fleet_id,
            min_relevance=request.min_relevance,
        )
        results = search(actor=actor, request=among)
        best: dict[Any, Any] = {}
        for hit in results.hits:
            if len(best) < request.top_k:
                best.setdefault(results.memories[hit.id].whole_id, hit)
        hand_over(actor, "search", results, list(best.values()))
        wholes = readable_memories(actor).filter(_not_shadowed(actor)).in_bulk(best)
        return [
            Match.model_validate(
                vars(wholes[id]) | hit.model_dump(include={"similarity", "user_id"})
            )
            for id, hit in best.items()
            if id in wholes
        ]


SPECIAL: dict[str, Collection] = {}


def collection_named(name: str) -> Collection:
    return SPECIAL.get(name) or Collection(name)


def _not_shadowed(actor: Actor) -> Q:
    """An end user's document stands in for the shared one of the same name."""
    if actor.user is None:
        return Q()
    name = {column: OuterRef(column) for column in ("collection", "doc_id")}
    own = Memory.objects.filter(visible(actor, access.Action.READ), _STANDING, **name)
    return Q(user_key=actor.user_key) | ~Q(Exists(own.filter(user_key=actor.user_key)))


def _described(memories: list[Memory]) -> list[Document]:
    users = user_ids(memory.user_key for memory in memories)
    return [Document.model_validate(vars(m) | {"user_id": users.get(m.user_key)}) for m in memories]


def _spellings(name: str) -> list[str]:
    return Screen("read").spellings(name)


def _create(actor: Actor, upsert: Upsert) -> Memory:
    fields = upsert.model_dump(include=set(Upsert.model_fields) - {"fleet_id"})
    draft = DocumentDraft(**fields, content=text_of(upsert.data), memory_type="fact")
    author = as_author(enrol(actor, upsert.fleet_id))
    return write_memory(actor=author, draft=draft, fleet_id=upsert.fleet_id)


def _replace(actor: Actor, stored: Memory, upsert: Upsert) -> Memory:
    access.require(actor, access.Action.EDIT, stored)
    if upsert.fleet_id not in (None, stored.fleet_id):
        raise Conflict("A document cannot move to another fleet. Delete it first.")
    fields = upsert.model_dump(include={"data", "visibility"}, exclude_none=True)
    edit = DocumentEdit(**fields, content=text_of(upsert.data))
    return edit_memory(actor=actor, memory_id=stored.id, edit=edit)

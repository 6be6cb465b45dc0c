"""A long-term memory store for LangGraph. Needs `fleetlore-client[langgraph]`."""

import asyncio
import heapq
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from urllib.parse import quote, unquote

from langchain_core.runnables import ensure_config
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    validate_op_namespace,
)

from fleetlore_client._channel import Channel
from fleetlore_client._client import Fleetlore
from fleetlore_client._matching import has_fields
from fleetlore_client._resources.documents import Documents
from fleetlore_client._tools import require_blocking
from fleetlore_client._users import for_run
from fleetlore_client.errors import NotFoundError
from fleetlore_client.options import Placement, Visibility
from fleetlore_client.results import Document, DocumentMatch

__all__ = ["FleetloreStore"]

_Namespace = tuple[str, ...]

_MOST_MATCHES = 50
_LARGEST_PAGE = 1000
_ESCAPED = "%"


class FleetloreStore(BaseStore):
    """Keeps each item as a document, in the collection `<root>.<label>.<label>`.

    New items get `fleet_id` and `visibility`, or else are shared with the agent's home fleet.
    In a run whose config has a `user_id`, they are that end user's.
    """

    def __init__(
        self,
        client: Fleetlore,
        *,
        root: str = "langgraph",
        fleet_id: str | None = None,
        visibility: Visibility | None = None,
    ) -> None:
        require_blocking(client)
        if not root or "." in root:
            raise ValueError("root must be a name without '.'.")
        self._client = client
        self._root = root
        self._placement = Placement(fleet_id=fleet_id, visibility=visibility)

    @property
    def _documents(self) -> Documents[Channel]:
        return for_run(self._client, ensure_config()["configurable"]).documents

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch. Of writes to one key, the last counts."""
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        writes = {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        if any(op.ttl is not None for op in writes.values()):
            raise NotImplementedError("FleetloreStore does not support ttl.")
        results = [self._read(op) for op in ops]
        for write in writes.values():
            self._write(write)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        match op:
            case GetOp():
                return self._get(op)
            case SearchOp():
                return self._search(op)
            case ListNamespacesOp():
                return self._list_namespaces(op)
            case PutOp():
                return None
        raise ValueError(f"Unknown operation type: {type(op)}")

    def _write(self, op: PutOp) -> None:
        collection, doc_id = self._collection(op.namespace), _doc_id(op.key)
        if op.value is not None:
            self._documents.put(collection, doc_id, op.value, **self._placement)
            return
        with suppress(NotFoundError):
            self._documents.delete(collection, doc_id)

    def _get(self, op: GetOp) -> Item | None:
        try:
            document = self._documents.get(self._collection(op.namespace), _doc_id(op.key))
        except NotFoundError:
            return None
        return Item(
            namespace=op.namespace,
            key=op.key,
            value=document.data,
            created_at=document.created_at,
            updated_at=document.updated_at,
        )

    def _list_namespaces(self, op: ListNamespacesOp) -> list[_Namespace]:
        found = {
            namespace[: op.max_depth]
            for namespace in self._namespaces()
            if all(_meets(namespace, condition) for condition in op.match_conditions or ())
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    def _search(self, op: SearchOp) -> list[SearchItem]:
        if op.limit <= 0:
            return []
        prefix = tuple(op.namespace_prefix)
        below = [each for each in self._namespaces() if each[: len(prefix)] == prefix]
        # A namespace that redaction has renamed is not listed, but still answers to its own name.
        collections = [self._collection(namespace) for namespace in below or [prefix]]
        ranked = self._ranked(op, collections)
        places = {(match.collection, match.doc_id) for match in ranked}
        rest = (
            document
            for document in self._listed(op, collections)
            if (document.collection, document.doc_id) not in places
        )
        hits: Iterator[Document | DocumentMatch] = chain(ranked, rest)
        page = islice(hits, op.offset, op.offset + op.limit)
        return [item for hit in page if (item := self._search_item(hit))]

    def _ranked(self, op: SearchOp, collections: list[str]) -> list[DocumentMatch]:
        if not op.query or op.query.isspace():
            return []
        top_k = _MOST_MATCHES if op.filter else min(op.offset + op.limit, _MOST_MATCHES)
        # LangGraph's stores rank every item, however unrelated.
        search = self._documents.search
        each = [search(op.query, collection=c, top_k=top_k, min_relevance=0) for c in collections]
        # Merged, not sorted, to keep the server's order, which also counts keywords.
        merged = heapq.merge(*each, key=lambda match: -(match.similarity or 0))
        return [match for match in merged if has_fields(match.data, op.filter or {})]

    def _listed(self, op: SearchOp, collections: list[str]) -> Iterator[Document]:
        wanted = op.filter or {}
        where = {name: value for name, value in wanted.items() if _is_plain(name, value)}
        page_size = min(op.offset + op.limit, _LARGEST_PAGE) if where == wanted else _LARGEST_PAGE
        for collection in collections:
            for document in self._documents.list(collection, where=where, page_size=page_size):
                if has_fields(document.data, wanted):
                    yield document

    def _search_item(self, hit: Document | DocumentMatch) -> SearchItem | None:
        score = None
        if isinstance(hit, DocumentMatch):
            score = hit.similarity
            try:
                # A match comes without its times.
                document = self._documents.get(hit.collection, hit.doc_id)
            except NotFoundError:
                return None
        else:
            document = hit
        return SearchItem(
            namespace=tuple(hit.collection.split(".")[1:]),
            key=_key(hit.doc_id),
            value=hit.data,
            created_at=document.created_at,
            updated_at=document.updated_at,
            score=score,
        )

    def _collection(self, namespace: _Namespace) -> str:
        return ".".join((self._root, *namespace))

    def _namespaces(self) -> list[_Namespace]:
        paths = (collection.name.split(".") for collection in self._documents.collections())
        return sorted(tuple(labels) for root, *labels in paths if root == self._root)


def _is_plain(name: str, value: object) -> bool:
    """Whether the server's filter is sure to keep all that LangGraph's does, in which True is 1."""
    is_operator = name.startswith("$") or name.lower() in ("and", "or", "not", "nor")
    return isinstance(value, str) and value != "*" and not is_operator


def _meets(namespace: _Namespace, condition: MatchCondition) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise ValueError(f"Unsupported match type: {condition.match_type}")
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(namespace[::step], condition.path[::step], strict=False)
    long_enough = len(namespace) >= len(condition.path)
    return long_enough and all(wanted in ("*", label) for label, wanted in pairs)


def _doc_id(key: str) -> str:
    """Escapes only what the server refuses, since escaping could hide a value from redaction."""
    is_reserved = key.strip() in ("", "query", "search") or {".", ".."} & set(key.split("/"))
    if key.isprintable() and not is_reserved and not key.startswith(_ESCAPED):
        return key
    return _ESCAPED + "".join(
        char if char.isprintable() and char not in "%/" else quote(char, safe="") for char in key
    )


def _key(doc_id: str) -> str:
    return unquote(doc_id[1:]) if doc_id.startswith(_ESCAPED) else doc_id

"""Makes and stores the vectors of the current tenant's passages.

A text that the embedder cannot read has None for a vector, stored as NULL. So it has no cosine
with anything, and yet does not count as waiting for one.
"""

from collections.abc import Mapping, Sequence
from itertools import compress
from uuid import UUID

import numpy as np
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet
from pydantic_core import to_json

from core.locks import Lock
from core.setbacks import Failure, reason_for
from core.sql import columns, sql
from core.tenancy import current_tenant
from governance.screening import Screen
from inference.embedding.base import Use, Vector
from inference.errors import ModelUnavailable, Throttled, warn_of
from memory.indexing import spaces
from memory.indexing.spaces import Space
from memory.models import Embedding, Memory

EMBED_JOB = "embed_memories"
BATCH = 32

Vectors = list[Vector | None]

_LOCK = Lock.of_table("memory_embedding")
# Under the lock, a write either commits before a switch of embedder or sees that it has happened.
_STORE = f"""
    {_LOCK.statement(shared=True).text};
    INSERT INTO memory_embedding (space, memory_id, vector)
    SELECT {{space}}, * FROM unnest({{ids}}::uuid[], {{vectors}}::halfvec[])
    WHERE (SELECT vector_space_id FROM public.tenants_tenant WHERE id = {{tenant}}) = {{space}}
    RETURNING true
"""
_FILL_IN = """
    INSERT INTO memory_embedding (space, memory_id, vector)
    SELECT %s, id, vector
    FROM unnest(%s::uuid[], %s::text[], %s::halfvec[]) made (id, content, vector)
    JOIN memory_memory USING (id, content) WHERE child_count = 0
    ON CONFLICT (memory_id, space) DO UPDATE SET vector = excluded.vector
"""


class Refusal(Failure):
    """Texts have got no vector from an embedder that takes others."""

    def __init__(self, error: Exception) -> None:
        super().__init__(str(error) if isinstance(error, ModelUnavailable) else reason_for(error))
        self.error = self.__cause__ = error


def literal(vector: Vector) -> str:
    """pgvector's text form. Five decimals are all that a `halfvec` of unit length can use."""
    return to_json(vector.astype(np.float64).round(5).tolist()).decode()


def _stored_form(vector: Vector | None) -> str | None:
    return None if vector is None else literal(vector)


def embed(space: Space, texts: Sequence[str], use: Use) -> Vectors:
    if space.embedder.is_remote:
        texts = list(map(Screen("send").text, texts))
    is_read = list(map(space.embedder.reads, texts))
    made = iter(space.embed(list(compress(texts, is_read)), use))
    return [next(made) if each else None for each in is_read]


def try_embed(texts: Sequence[str], use: Use) -> Vectors | None:
    """None while the embedder is down."""
    try:
        return embed(spaces.load(spaces.current_id(), use), texts, use)
    except ModelUnavailable as error:
        warn_of(error)
        return None


def try_embed_apart(groups: Sequence[Sequence[str]]) -> list[Vectors | None]:
    """For a write whose texts have failed together. It stops asking if the embedder is away."""
    made: list[Vectors | None] = [None] * len(groups)
    try:
        space = spaces.load(spaces.current_id(), "write")
        for at, texts in enumerate(groups):
            answer = _vectors_or_refusal(space, texts, "write")
            made[at] = None if isinstance(answer, Refusal) else answer
    except ModelUnavailable as error:
        warn_of(error)
    return made


def _vectors_or_refusal(space: Space, texts: Sequence[str], use: Use) -> Vectors | Refusal:
    """An outage is raised."""
    space.confirm(use)
    try:
        return embed(space, texts, use)
    except Throttled:
        raise
    except Exception as error:
        space.require_up(use)
        return Refusal(error)


def store(vectors: Mapping[UUID, Vector | None]) -> bool:
    """False, and nothing is stored, if the tenant has had another embedder since they were made."""
    if not vectors:
        return True
    rows = {"ids": list(vectors), "vectors": list(map(_stored_form, vectors.values()))}
    return bool(sql(_STORE, space=spaces.current_id(), tenant=current_tenant().pk, **rows).rows())


def hold_writers() -> None:
    """Until the transaction ends, no other stores a vector. Those that have commit first."""
    _LOCK.take()


def missing(space_id: int) -> QuerySet[Memory]:
    """Passages with no vector in a space. Deleted ones count, since they can be restored."""
    stored = Embedding.objects.filter(memory=OuterRef("id"), space=space_id)
    passages = Memory.objects.filter(~Exists(stored), child_count=0)
    return passages.only("content", "parent").order_by("id")


def fill_in(
    space: Space, passages: Sequence[Memory], *, outages: tuple[type[Exception], ...] = ()
) -> dict[Memory, Refusal]:
    """Gives those that are refused, and raises an outage. It holds no lock while the model works.

    `outages` are errors never to blame on a text. A passage edited meanwhile is passed over.
    """
    answer = _vectors_or_refusal(space, [passage.content for passage in passages], "background")
    if isinstance(answer, Refusal):
        if isinstance(answer.error, outages):
            raise answer.error
        if len(passages) == 1:
            return {passages[0]: answer}
        # Not by halves, where a text that hangs would cost a timeout for each.
        apart = (fill_in(space, [passage], outages=outages) for passage in passages)
        return dict(refused for each in apart for refused in each.items())
    rows = [(p.id, p.content, _stored_form(v)) for p, v in zip(passages, answer, strict=True)]
    wholes = Memory.objects.filter(id__in=[passage.whole_id for passage in passages])
    with transaction.atomic(), connection.cursor() as cursor:
        list(wholes.order_by("id").select_for_update(no_key=True).values_list("id"))
        cursor.execute(_FILL_IN, [space.id, *columns(rows)])
    return {}

"""Whether enough of a tenant's text is foreign to its embedder to call for the multilingual one."""

from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Left

from core.tenancy import current_tenant
from inference.errors import ModelUnavailable
from memory.indexing import choice, spaces
from memory.models import Memory

_SAMPLE = 500
_OPENING = 400
# Of English notes that are full of jargon, one in fifty looks foreign.
_LEAST_SHARE = 0.15
_FEWEST = 3


class Foreign(NamedTuple):
    ids: list[UUID]
    sampled: int


def foreign_memories(memories: QuerySet[Memory]) -> Foreign:
    """Among the latest. None if they are few, or if the tenant has already chosen."""
    latest = memories.filter(parent=None).order_by("-id")[:_SAMPLE]
    if choice.wants_multilingual(current_tenant()):
        return Foreign([], 0)
    texts = dict(latest.values_list("id", Left("content", _OPENING)))
    try:
        embedder = spaces.load(spaces.current_id(), "query").embedder
        ids = [id for id, text in texts.items() if embedder.finds_foreign(text)]
    except ModelUnavailable:
        ids = []
    return Foreign(ids if len(ids) >= max(_FEWEST, _LEAST_SHARE * len(texts)) else [], len(texts))

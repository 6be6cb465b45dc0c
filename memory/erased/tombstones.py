"""How the server knows what was erased when it is sent again, without keeping it."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar
from uuid import UUID

from core.errors import FleetloreError
from core.sql import sql
from memory.erased.phrases import keys_in
from memory.models import Erasure, Recall, Tombstone

Key = TypeVar("Key", bound=UUID | str)

_BURY = """
    WITH buried AS (
        INSERT INTO memory_tombstone SELECT unnest({keys}::uuid[]) ON CONFLICT DO NOTHING
    ) SELECT true
"""


class Erased(FleetloreError):
    status = 410
    code = "ERASED"

    def __init__(self) -> None:
        super().__init__("This has been erased, and is not stored again.")


def as_stored(key: UUID | str) -> str:
    return key.hex if isinstance(key, UUID) else key[:32]


def bury(keys: Collection[str]) -> None:
    sql(_BURY, keys=sorted(keys)).rows()


def erased_keys(keys: Iterable[Key]) -> set[Key]:
    """Each is a row's id, or a keyed digest."""
    wanted = {as_stored(key): key for key in keys}
    found = Tombstone.objects.filter(key__in=wanted).values_list("key", flat=True)
    return {wanted[key.hex] for key in found}


def about_the_erased(recalls: Sequence[Recall]) -> list[Recall]:
    """Those whose query found an erased memory, or holds an erased phrase."""
    asked = [recall for recall in recalls if recall.query]
    lengths = (
        set(Erasure.objects.values_list("phrase_words", flat=True).distinct()) if asked else ()
    )
    if not lengths:
        return []
    # A phrase may be written as one word.
    sizes = {size for length in lengths if length for size in (1, length)}
    keys: list[set[UUID | str]] = [
        {*recall.memory_ids, *keys_in(recall.query or "", sizes)} for recall in asked
    ]
    erased = erased_keys(key for each in keys for key in each)
    return [recall for recall, each in zip(asked, keys, strict=True) if each & erased]

"""The column `masked_values`, of a memory, a version or a turn.

For each string that has placeholders it holds a list, under a hash of the string and its place. An
item is an object for a value that is known, and the bare placeholder for one that is not.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from core.actor import DELETED
from fleetlore_common.redaction.spans import PLACEHOLDER
from governance import vault
from governance.redaction.traces import Path, step
from memory.models import MemoryState, Source

Holder = MemoryState | Source
LABELS = ("run_id", "turn_id", "workspace", "collection", "doc_id")
TRACED = ("content", "data", "title", "metadata", "source_uri", "predicate", "object_value")
TRACED_WITH_LABELS = (*TRACED, *LABELS)


@dataclass(frozen=True)
class Value:
    kind: str
    digest: str = field(repr=False)
    by: str
    """Stands for its writer. Only one writer's values are ever equal, so none can test a guess."""
    also: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """Other digests by which it is found."""
    to_vault: str | None = field(default=None, repr=False, compare=False)
    sealed: tuple[UUID, str] | None = field(default=None, repr=False, compare=False)
    """If it is in the vault: under whose key, and as what."""

    def revealed(self) -> str | None:
        return vault.unseal(*self.sealed) if self.sealed else self.to_vault


class Masked(NamedTuple):
    path: Path
    text: str
    values: list[Value | None]
    """One for each placeholder."""
    item: int | None = None
    """A hash of the item of a list that it is in."""


def masked_texts(row: Holder) -> list[Masked]:
    """Its writer's strings that have a placeholder, with no values yet.

    What the server has made of them is left out.
    """
    fields = {name: getattr(row, name, None) for name in TRACED_WITH_LABELS}
    if fields["data"] is not None:
        del fields["content"]
    if not getattr(row, "title_is_stated", False):
        del fields["title"]
    return [
        Masked(path, text, [None] * count, item)
        for name, value in fields.items()
        for path, text, item in _strings(value, (name,), None)
        # An end user's id has a digest of its own.
        if (count := len(PLACEHOLDER.findall(text))) and path[-2:] != ("metadata", "user_id")
    ]


def _strings(value: Any, path: Path, item: int | None) -> Iterator[tuple[Path, str, int | None]]:
    if isinstance(value, str):
        yield path, value, item
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield (*path, step(key), None), key, item
            yield from _strings(inner, (*path, step(key)), item)
    elif isinstance(value, list):
        for number, inner in enumerate(value):
            if "«" in (text := json.dumps(inner, sort_keys=True, ensure_ascii=False, default=str)):
                yield from _strings(inner, (*path, number), hash((item, text)))


def masked_in(row: Holder) -> list[Masked]:
    holder, found = holder_of(row), masked_texts(row)
    # Its name may be another agent's by now.
    by = DELETED if getattr(row, "agent_id", "").endswith(DELETED) else None
    for each in found:
        if items := row.masked_values.get(_key(each.path, each.text)):
            each.values[:] = [_value(item, holder, by) for item in items]
    return found


def holder_of(row: Any) -> UUID:
    """Whose key its vaulted values are under. A memory's versions share one."""
    holder: UUID = getattr(row, "memory_id", None) or row.id
    return holder


def stored_values(masked: Iterable[Masked], holder: UUID) -> dict[str, Any]:
    """The column's value. It makes the holder's key, if one is needed."""
    return {
        _key(path, text): [
            _item(value, holder) if value else shown
            for shown, value in zip(PLACEHOLDER.findall(text), values, strict=True)
        ]
        for path, text, values, _ in masked
    }


def _key(path: Path, text: str) -> str:
    return hashlib.sha256(json.dumps([path, text]).encode()).hexdigest()[:16]


def _value(item: dict[str, Any] | str, holder: UUID, by: str | None) -> Value | None:
    if isinstance(item, str):
        return None
    sealed = (holder, item["sealed"]) if "sealed" in item else None
    return Value(
        item["kind"], item["digest"], by or item["by"], tuple(item.get("also", ())), sealed=sealed
    )


def _item(value: Value, holder: UUID) -> dict[str, Any]:
    item: dict[str, Any] = {"kind": str(value.kind), "digest": value.digest, "by": value.by}
    item |= {"also": list(value.also)} if value.also else {}
    if value.sealed and value.sealed[0] == holder:
        return item | {"sealed": value.sealed[1]}
    plain = value.revealed()
    return item if plain is None else item | {"sealed": vault.seal(holder, plain)}

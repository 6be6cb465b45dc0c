"""Entity ids on their way from one tenant's key to another's."""

import functools
from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

from lifecycle.porting.records import EntityName
from memory.mentions.names import name_id
from memory.models import Description, Mention

Namer = Callable[[UUID], dict[str, object]]


def namer() -> Namer:
    """For one export, since it remembers what it has looked up."""
    return functools.lru_cache(maxsize=4096)(_named)


def _named(id: UUID) -> dict[str, object]:
    """An entity that was split off by its memories has no name of its own, and keeps its id."""
    for name, kind in _spellings(id):
        if name_id(name) == id:
            return {"id": id, "name": name, "type": None}
        if kind and name_id(name, kind) == id:
            return {"id": id, "name": name, "type": kind}
    return {"id": id, "name": None, "type": None}


def _spellings(id: UUID) -> Iterator[tuple[Any, str | None]]:
    for model in (Description, Mention):
        rows = model.objects.filter(name_id=id).exclude(name=None)
        yield from rows.values_list("name", "entity_type")[:1]


def id_here(entity: EntityName) -> UUID:
    return name_id(entity.name, entity.type or "") if entity.name else entity.id

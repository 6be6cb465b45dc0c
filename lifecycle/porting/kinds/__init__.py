"""Every kind of record."""

from typing import Any

from core.declarations import declaration, declared_models
from lifecycle.porting.kinds import declared, entities, governing, memories, sources, upkeep
from lifecycle.porting.kinds.base import Kind

SPECIAL: list[type[Kind[Any, Any]]] = [
    governing.Agents,
    declared.Changes,
    governing.Rollbacks,
    # Before their things, or an import would take those for 0.1.0's, and make effects for them.
    declared.Effects,
    governing.Keystones,
    governing.UpkeepRuns,
    entities.Aliases,
    sources.Sources,
    memories.Memories,
    memories.Versions,
    memories.Links,
    entities.Namesakes,
    entities.Descriptions,
    entities.Relations,
    upkeep.Claims,
    upkeep.Citations,
    upkeep.Rulings,
    sources.Watermarks,
]
"""Those that need more than their declaration says. Apps add theirs in `apps.py`."""


def kinds() -> dict[str, type[Kind[Any, Any]]]:
    """As they are exported: a record refers only to those before it."""
    found = {kind.name: kind for kind in SPECIAL}
    for model in declared_models():
        if (name := declaration(model).record) and name not in found:
            found[name] = declared.kind_for(model)
    return found

"""Every kind of record, and every table that has none."""

from typing import Any

from lifecycle.porting.kinds import entities, governing, memories, skills, sources, upkeep
from lifecycle.porting.kinds.base import Kind

KINDS: dict[str, type[Kind[Any, Any]]] = {
    kind.name: kind
    # As they are exported: a record refers only to those before it.
    for kind in list[type[Kind[Any, Any]]](
        [
            governing.Agents,
            governing.Rollbacks,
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
            skills.SkillVersions,
            skills.Uses,
            sources.Watermarks,
        ]
    )
}

_INDEX = "An import makes it again from the memories."
_ERASURE = "It is made with this server's key, and means nothing to another."

LEFT_OUT = {
    "audit_entry": "A chain cannot be joined to another. It has an export of its own.",
    "governance_redactionrun": "A job's progress. What it masked stays masked.",
    "memory_embedding": _INDEX,
    "memory_erasure": _ERASURE,
    "memory_mention": _INDEX,
    "memory_posting": _INDEX,
    "memory_recall": "A log of this server's keys and requests.",
    "memory_remnant": "It holds erased text, which must not leave.",
    "memory_storedreply": "It serves retries to this server, for a day.",
    "memory_termcount": _INDEX,
    "memory_tombstone": _ERASURE,
    "skills_webhook": "It holds a secret, and a copy must not call the original's address.",
}

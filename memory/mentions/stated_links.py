"""`entity_links` and `subject_entity_id`: what a memory's author says that it is about.

They are part of the memory's state, so versions and rollback cover them. Their mentions carry no
name, so linking a shared memory to an entity tells its readers nothing that they did not know.
"""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from core import jobs
from core.actor import Actor
from core.errors import Invalid
from memory.mentions.names import require_plain
from memory.mentions.placements import Placements, hold_still
from memory.mentions.selectors import Evidence
from memory.models import Memory, MemoryState, Mention

LINK_JOB = "link_entities"
RELINK_JOB = "relink_entities"


def checked(actor: Actor, fields: dict[str, Any]) -> dict[str, Any]:
    """A write's or an edit's fields, as they are stored. Hidden and missing are the same error."""
    links, subject = fields.get("entity_links") or [], fields.get("subject_entity_id")
    named = {link["entity_id"]: "entity_links" for link in links}
    named |= {subject: "subject_entity_id"} if subject else {}
    if named:
        placements = Placements(named)
        current = {id: placements.entity_id(id) for id in named}
        known = Evidence(actor).known(current.values())
        for id, field in named.items():
            if current[id] not in known:
                raise Invalid.field(field, f"No such entity: {id}")
    for role in {link["role"] for link in links}:
        require_plain("entity_links", role)
    if "entity_links" not in fields:
        return fields
    return fields | {"entity_links": [k | {"entity_id": str(k["entity_id"])} for k in links]}


def stated_ids(memory: MemoryState) -> set[UUID]:
    ids = {UUID(link["entity_id"]) for link in memory.entity_links}
    return ids | ({memory.subject_entity_id} if memory.subject_entity_id else set())


def are_changed(memory: Memory, changes: Mapping[str, Any]) -> bool:
    """Whether what a memory says of entities, outside its content, is about to change."""
    metadata = changes.get("metadata", memory.metadata)
    return bool(changes.keys() & {"entity_links", "subject_entity_id"}) or any(
        metadata.get(key) != memory.metadata.get(key) for key in ("speaker", "entities")
    )


def save(new: Sequence[Memory], changed: Sequence[Memory]) -> None:
    """In the revision's commit, so that the entity lists the memory by the time of the reply."""
    stated = {m: stated_ids(m) for m in [*new, *changed] if m.parent_id is None}
    if not changed and not any(stated.values()):
        return
    hold_still()
    placements = Placements(set().union(*stated.values()), [memory.id for memory in changed])
    Mention.objects.filter(memory__in=changed, name=None).delete()
    Mention.objects.bulk_create(
        Mention(memory=memory, name_id=id, entity_id=placements.entity_id(id, memory.id))
        for memory, ids in stated.items()
        for id in ids
    )
    jobs.enqueue_each(LINK_JOB, [{"ids": [str(memory.id)]} for memory in changed])

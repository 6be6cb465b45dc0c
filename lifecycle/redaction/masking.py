"""Masks stored rows by today's policy: in place, since a version would keep the text."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, cast
from uuid import uuid4

from django.db.models import Model

from core.actor import Actor
from core.declarations import declaration
from governance import keystones
from governance.models import Keystone
from governance.policy import governance_settings
from governance.screening import Screen
from memory.masked.gathering import gather, known_from
from memory.masked.values import Holder, holder_of, masked_in, stored_values
from memory.models import Description, EntityRelation, Memory, MemoryState, StoredReply, Version
from memory.writing import labelling
from memory.writing.judging import with_findings
from memory.writing.revising import Passages, revision
from memory.writing.structured import text_of

Changes = dict[str, Any]


def mask_rows(actor: Actor, rows: Sequence[Any], *, dry_run: bool) -> int:
    """For locked rows of one model. Returns how many that changes."""
    screened = [(row, _screen_for(row)) for row in rows]
    changed = [
        (row, screen, new)
        for row, screen in screened
        if (new := _SPECIAL.get(type(row), _masked)(row, screen)) or _leaves_the_vault(row)
    ]
    if dry_run or not changed:
        return len(changed)
    with revision(actor, only_adds=True) as pending:
        for row, screen, changes in changed:
            if isinstance(row, Holder):
                changes["masked_values"] = _masked_values(row, screen, changes)
            if isinstance(row, Memory):
                # With no vectors yet: the old ones go now, and a job makes the new.
                passages = Passages(changes["content"]) if "content" in changes else None
                pending.amend(row, "redact", changes, passages)
            else:
                type(row)._default_manager.filter(pk=row.pk).update(**changes)
    return len(changed)


def _screen_for(row: Model) -> Screen:
    if isinstance(row, Keystone):
        return keystones.screen_for("read", set_by=row.set_by)
    return Screen("read")


def _must_be_masked(kind: str) -> bool:
    return governance_settings.current().pii.handling(kind) in ("mask", "refuse")


def _leaves_the_vault(row: Model) -> bool:
    if not isinstance(row, Holder) or not row.masked_values:
        return False
    values = (value for each in masked_in(row) for value in each.values if value and value.sealed)
    return any(_must_be_masked(value.kind) for value in values)


def _masked_values(row: Holder, screen: Screen, changes: Changes) -> Changes:
    after = copy(row)
    vars(after).update(changes)
    author = row.memory.agent_id if isinstance(row, Version) else cast(Memory, row).agent_id
    masked = gather(after, screen, author, known_from([row]), in_place=True)
    for each in masked:
        each.values[:] = [
            replace(value, sealed=None) if value and _must_be_masked(value.kind) else value
            for value in each.values
        ]
    return stored_values(masked, holder_of(row))


def _masked(row: Model, screen: Screen) -> Changes:
    before = {name: getattr(row, name) for name in declaration(row).masked}
    after = screen.fields(before)
    return {name: new for name, new in after.items() if new != before[name]}


def _of_a_state(row: MemoryState, screen: Screen) -> Changes:
    changes = _masked(row, screen)
    if "data" in changes:
        changes["content"] = text_of(changes["data"])
    # A title drawn from the content may end in half of a value, which no pattern would know.
    if "content" in changes and not row.title_is_stated:
        changes["title"] = labelling.guess_title(changes["content"])
    links = _roles(row.entity_links, screen)
    notes = row.system_metadata | screen.fields({"origin": row.system_metadata.get("origin")})
    inner = {"entity_links": links, "system_metadata": with_findings(notes, screen)}
    return changes | {name: new for name, new in inner.items() if new != getattr(row, name)}


def _of_a_memory(memory: Memory, screen: Screen) -> Changes:
    facts = memory.chunks.filter(quote__isnull=False) if memory.child_count else []
    # A fact may spell out what its source only hints at. Cutting the source anew drops it.
    is_recut = any(Screen("read").text(fact.content) != fact.content for fact in facts)
    return ({"content": memory.content} if is_recut else {}) | _of_a_state(memory, screen)


def _of_a_reply(reply: StoredReply, screen: Screen) -> Changes:
    """Its ids and times must stay as they are, so it is masked as the memory that it shows."""
    if "content" not in reply.body:
        return {}
    masked: Changes = screen.fields(reply.body) | {
        "entity_links": _roles(reply.body["entity_links"], screen)
    }
    title = labelling.guess_title(masked["content"])
    return {"body": masked | {"title": title}} if masked != reply.body else {}


def _roles(links: list[Changes], screen: Screen) -> list[Changes]:
    return [link | {"role": screen.text(link["role"])} for link in links]


def _of_a_type(row: Model, name: str) -> Changes:
    masked = Screen("read", any_case=True).text(getattr(row, name))
    return {name: masked} if masked != getattr(row, name) else {}


def _of_an_entity(row: Description, screen: Screen) -> Changes:
    changes = _masked(row, screen) | _of_a_type(row, "entity_type")
    # Or a search for the masked name would still find it, and confirm a guess.
    return changes | {"name_id": uuid4()} if "name" in changes else changes


_SPECIAL: dict[type[Model], Callable[[Any, Screen], Changes]] = {
    Memory: _of_a_memory,
    Version: _of_a_state,
    StoredReply: _of_a_reply,
    Description: _of_an_entity,
    EntityRelation: lambda row, _: _of_a_type(row, "relation_type"),
}

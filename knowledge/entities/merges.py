"""Merging and splitting. Both hold for the whole tenant, so both are for its administrators."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q

from audit import services as audit
from core import jobs
from core.actor import Actor
from core.errors import Conflict, Invalid
from memory.mentions.names import name_id
from memory.mentions.placements import rearrange_alone
from memory.mentions.selectors import Evidence
from memory.mentions.stated_links import RELINK_JOB
from memory.models import Description, EntityRelation, Mention, Placement
from memory.selectors import whole_ids

_RELINKED_AT_ONCE = 50


@transaction.atomic
def merge(*, actor: Actor, entity_id: UUID, into_id: UUID) -> UUID:
    evidence = _begin(actor)
    old, kept = evidence.access(entity_id), evidence.access(into_id)
    if old == kept:
        raise Invalid.field("into_id", "They are one entity already")
    for model in (Mention, Description, Placement):
        model.objects.filter(entity_id=old).update(entity_id=kept)
    EntityRelation.objects.filter(source_id=old).update(source_id=kept)
    EntityRelation.objects.filter(target_id=old).update(target_id=kept)
    _place(old, None, kept, merged_into=kept)
    audit.record(actor, "merge", "entity", old, into_id=kept)
    return kept


@transaction.atomic
def split_name(*, actor: Actor, entity_id: UUID, name: str) -> UUID:
    """Makes one of its names an entity of its own, with the id that it had before any merge."""
    evidence = _begin(actor)
    old = evidence.access(entity_id)
    others = evidence.descriptions.filter(entity_id=old).exclude(name_id=old)
    new = others.filter(name=name).values_list("name_id", flat=True).first() or name_id(name)
    named = Q(entity_id=old, name_id=new)
    if not evidence.names.filter(named).exists() and not evidence.descriptions.filter(named):
        raise Invalid.field("name", "The entity has no such name")
    if new == old:
        raise Invalid.field("name", "This is its own name. Split off another, or some memories")

    # What was merged into it goes with it.
    along = _merged_into(new, Placement.objects.filter(entity_id=old, memory=None))
    named = Q(entity_id=old, name_id__in=along)
    # Short forms and aliases in the same memories go with the name that they stand for.
    touched = Mention.objects.filter(named).values_list("memory_id", flat=True)
    remaining = map(str, list(touched))
    batches = iter(lambda: list(islice(remaining, _RELINKED_AT_ONCE)), [])
    jobs.enqueue_each(RELINK_JOB, [{"ids": batch} for batch in batches])
    for model in (Mention, Description, Placement):
        model.objects.filter(named).update(entity_id=new)
    EntityRelation.objects.filter(source_id=old, source_name_id__in=along).update(source_id=new)
    EntityRelation.objects.filter(target_id=old, target_name_id__in=along).update(target_id=new)
    _place(new, None, new)
    audit.record(actor, "split", "entity", old, new_id=new)
    return new


@transaction.atomic
def split_memories(*, actor: Actor, entity_id: UUID, memory_ids: Collection[UUID]) -> UUID:
    """For namesakes: these memories are about another. Later ones with the name go to the first."""
    evidence = _begin(actor)
    old, new, wholes = evidence.access(entity_id), uuid4(), whole_ids(memory_ids)
    ids = set(wholes.values())
    found = evidence.mentions.filter(entity_id=old, memory__in=ids).distinct("memory").count()
    if len(wholes) < len(set(memory_ids)) or found < len(ids):
        raise Invalid.field("memory_ids", "Each must be a memory that mentions the entity")

    moved = Mention.objects.filter(entity_id=old, memory__in=ids)
    for mention in moved:
        _place(mention.name_id, mention.memory_id, new)
    moved.update(entity_id=new, alias_from=None)
    EntityRelation.objects.filter(source_id=old, evidence__in=ids).update(source_id=new)
    EntityRelation.objects.filter(target_id=old, evidence__in=ids).update(target_id=new)
    if len(evidence.known([old, new])) < 2:
        raise Conflict("Each of the two must keep a memory that names it.")
    audit.record(actor, "split", "entity", old, new_id=new, memory_ids=sorted(ids))
    return new


def _begin(actor: Actor) -> Evidence:
    actor.require_tenant_admin()
    actor.require_writable()
    rearrange_alone()
    return Evidence(actor)


def _merged_into(name: UUID, placements: Iterable[Placement]) -> set[UUID]:
    """It, and each name that came to the entity by way of it."""
    found, ways = {name}, {each.name_id: each.merged_into for each in placements}
    while more := {each for each, into in ways.items() if into in found} - found:
        found |= more
    return found


def _place(
    name: UUID, memory_id: UUID | None, entity_id: UUID, merged_into: UUID | None = None
) -> None:
    placed: dict[str, Any] = {"name_id": name, "memory_id": memory_id}
    means = {"entity_id": entity_id, "merged_into": merged_into}
    Placement.objects.update_or_create(**placed, defaults=means)

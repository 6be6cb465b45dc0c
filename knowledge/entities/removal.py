"""Removes the entities that an erasure has left without support."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from memory.models import Description, EntityRelation, Mention, Placement


def remove_unsupported(
    entity_ids: Collection[UUID], *, even_if_described: bool = False
) -> set[UUID]:
    """For erasure, once the memories are gone: removes all trace of those that none still names.

    One that was made by hand is its own support, unless it is itself what is being erased.
    """
    supports: list[QuerySet[Any]] = [Mention.objects.exclude(name=None)]
    supports += [] if even_if_described else [Description.objects.all()]
    gone = set(entity_ids)
    for rows in supports:
        gone -= set(rows.filter(entity_id__in=gone).values_list("entity_id", flat=True).distinct())
    EntityRelation.objects.filter(Q(source_id__in=gone) | Q(target_id__in=gone)).delete()
    for model in (Description, Mention, Placement):
        model.objects.filter(entity_id__in=gone).delete()
    return gone

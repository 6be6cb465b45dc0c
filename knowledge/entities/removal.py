"""How a rollback, a redaction run and an erasure reach entities."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q, QuerySet

from core.actor import Actor
from governance import rescreening
from governance.screening import Screen
from memory.mentions.placements import rearrange_alone
from memory.models import Description, EntityRelation, Mention, Placement, Rollback
from memory.undoing.parts import PARTS, Part
from memory.writing.revising import Revision


def _part(rows: QuerySet[Any], shown_id: str) -> Part:
    """For what was said by hand. What was extracted goes with its memory."""

    def its_doing(agent_id: str, since: datetime) -> QuerySet[Any]:
        return rows.filter(agent_id__named=agent_id, created_at__gte=since, withdrawn_by=None)

    def names(agent_id: str, since: datetime) -> list[str]:
        return sorted({str(getattr(row, shown_id)) for row in its_doing(agent_id, since)})

    def take_back(pending: Revision, rollback: Rollback) -> None:
        its_doing(rollback.agent_id, rollback.since).update(withdrawn_by=rollback)

    def put_back(pending: Revision, rollback: Rollback) -> None:
        withdrawn = rows.filter(withdrawn_by=rollback)
        standing = Rollback.objects.filter(agent_id=rollback.agent_id, undone_at=None)
        for later in standing.filter(created_at__gt=rollback.created_at):
            covered = withdrawn.filter(created_at__range=(later.since, later.created_at))
            covered.update(withdrawn_by=later)
        withdrawn.update(withdrawn_by=None)

    return Part(names, take_back, put_back)


def _rewrite_descriptions(actor: Actor, batch: list[Description], dry_run: bool) -> int:
    changed = []
    for row in batch:
        before = {"title": row.name, "metadata": row.attributes}
        if (masked := Screen("read").fields(before)) != before:
            if masked["title"] != row.name:
                # Or a search for the masked name would still find it, and confirm a guess.
                row.name_id = uuid4()
            row.name, row.attributes = masked["title"], masked["metadata"]
            changed.append(row)
    if not dry_run:
        Description.objects.bulk_update(changed, ["name_id", "name", "attributes"])
    return len(changed)


@transaction.atomic
def remove_unsupported(
    entity_ids: Collection[UUID], *, even_if_described: bool = False
) -> set[UUID]:
    """For erasure, once the memories are gone: removes all trace of those that none still names.

    One that was made by hand is its own support, unless it is itself what is being erased.
    """
    rearrange_alone()
    supports: list[QuerySet[Any]] = [Mention.objects.exclude(name=None)]
    supports += [] if even_if_described else [Description.objects.all()]
    gone = set(entity_ids)
    for rows in supports:
        gone -= set(rows.filter(entity_id__in=gone).values_list("entity_id", flat=True).distinct())
    EntityRelation.objects.filter(Q(source_id__in=gone) | Q(target_id__in=gone)).delete()
    for model in (Description, Mention, Placement):
        model.objects.filter(entity_id__in=gone).delete()
    return gone


PARTS["entities"] = _part(Description.objects.all(), "entity_id")
PARTS["relations"] = _part(EntityRelation.objects.all(), "triple_id")
rescreening.register("entities", rescreening.Store(Description.objects.all, _rewrite_descriptions))

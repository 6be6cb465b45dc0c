"""What is left to do once nothing erased can be read: the keyword index, repairs, the receipt."""

import logging
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from audit import services as audit
from core import batching, jobs, setbacks
from core.actor import Actor
from core.halving import unsaved
from core.sql import sql
from governance.models import EndUser
from lifecycle.erasure import logs, repairs
from lifecycle.erasure.receipts import receipt_for
from lifecycle.erasure.suppression import PURGE_JOB
from memory.erased.tombstones import erased_keys
from memory.indexing.keywords import KeywordChanges
from memory.models import Erasure, ErasureStatus, Memory, Recall, Remnant, TermCount

logger = logging.getLogger(__name__)

REPAIR_JOB = "repair_after_erasure"

_AT_ONCE = 500
_LOG_DELAY = timedelta(seconds=4 * batching.DELAY_SECONDS)
_REMOVE_ORPHANS = """
    DELETE FROM memory_posting
    WHERE NOT EXISTS (SELECT FROM memory_memory WHERE id = memory_id)
        AND NOT EXISTS (SELECT FROM memory_remnant WHERE passage->>'id' = memory_id::text);
    DELETE FROM memory_termcount WHERE id IN (
        SELECT id FROM (
            SELECT id, regexp_replace(term, '^ ([*]|[-0-9a-f]{{36}}) ', '') AS term
            FROM memory_termcount
        ) counted WHERE term <> ALL({totals}::text[])
        AND NOT EXISTS (SELECT FROM memory_posting WHERE term = counted.term)
        AND NOT EXISTS (SELECT FROM memory_memory WHERE {speaker} || speaker = counted.term)
        AND NOT EXISTS (
            SELECT FROM memory_remnant WHERE {speaker} || (passage->>'speaker') = counted.term
        )
    )
    RETURNING true
"""


@jobs.handler(PURGE_JOB)
def purge(*, actor: Actor, erasure_id: str, has_waited: bool = False) -> None:
    erasure = Erasure.objects.select_for_update().get(id=erasure_id)
    if erasure.status == ErasureStatus.COMPLETE:
        return
    if _take_a_step(actor, erasure):
        jobs.enqueue(PURGE_JOB, erasure_id=erasure_id, has_waited=has_waited)
    elif has_waited or timezone.now() > erasure.requested_at + _LOG_DELAY:
        _complete(actor, erasure)
    else:
        # A batch of the recall log may have been on its way past the erasure.
        due = erasure.requested_at + _LOG_DELAY
        jobs.enqueue(PURGE_JOB, erasure_id=erasure_id, has_waited=True, run_after=due)


def finish(actor: Actor, erasure_id: UUID) -> None:
    """Now, by turns with any worker that has the job."""
    while True:
        with transaction.atomic():
            erasure = Erasure.objects.select_for_update().get(id=erasure_id)
            if erasure.status == ErasureStatus.COMPLETE:
                return
            if not _take_a_step(actor, erasure):
                _complete(actor, erasure)


def _take_a_step(actor: Actor, erasure: Erasure) -> bool:
    """False if there was none to take."""
    if remnants := list(erasure.remnants.order_by("id")[:_AT_ONCE]):
        left = list(unsaved(remnants, lambda some: _unindex(erasure, some)))
        # Those that fail stay at the head of the line, until no other is left beside them.
        if len(left) == len(remnants):
            logger.error("Erasure %s leaves term counts off.", erasure.id, exc_info=left[0][1])
            _unindex_by_search(remnants)
    elif erasure.repairs:
        repair = erasure.repairs.pop(0)
        id, group = str(erasure.id), repairs.memories_of(repair)
        with jobs.set_aside_on_error(REPAIR_JOB, erasure_id=id, repair=repair, group=group):
            _repair(actor, erasure, repair)
    else:
        return False
    erasure.status = ErasureStatus.PURGING
    erasure.save()
    return True


def _unindex(erasure: Erasure, remnants: list[Remnant]) -> None:
    keywords, passages = KeywordChanges(), [remnant.passage for remnant in remnants]
    for passage in passages:
        keywords.remove(Memory(**passage | {"id": UUID(passage["id"])}))
    keywords.save()
    Remnant.objects.filter(id__in=[remnant.id for remnant in remnants]).delete()
    postings = sum(len(passage["terms"]) for passage in passages)
    erasure.counts["postings"] = erasure.counts.get("postings", 0) + postings


def _unindex_by_search(remnants: list[Remnant]) -> None:
    """Reads the whole index, and none of these. Words that others share stay counted too often."""
    Remnant.objects.filter(id__in=[remnant.id for remnant in remnants]).delete()
    totals = [TermCount.ALL_WORDS, TermCount.ALL_TOKENS]
    sql(_REMOVE_ORPHANS, totals=totals, speaker=TermCount.SPEAKER).rows()


def _repair(actor: Actor, erasure: Erasure, repair: dict[str, Any]) -> None:
    if rebuilt := repairs.make(actor, repair):
        erasure.rebuilt_ids.append(str(rebuilt))


@jobs.handler(REPAIR_JOB)
def repair_later(
    *, actor: Actor, erasure_id: str, repair: dict[str, Any], group: list[str]
) -> None:
    """The erasure does not wait for it, since it only mends what remains."""
    erasure = Erasure.objects.select_for_update().get(id=erasure_id)
    _repair(actor, erasure, repair)
    erasure.save(update_fields=["rebuilt_ids"])


def _complete(actor: Actor, erasure: Erasure) -> None:
    around = (erasure.requested_at - _LOG_DELAY, timezone.now())
    late = Recall.objects.filter(created_at__range=around)
    erasure.counts["logged_queries"] += logs.blank_queries_about_the_erased(late)
    if "user_id" in erasure.selected_by:
        of_the_gone = late.exclude(user_key=None).exclude(user_key__in=EndUser.objects.values("id"))
        erasure.counts["logged_queries"] += of_the_gone.exclude(query=None).update(query=None)
    erasure.counts["rebuilt"] = len(erasure.rebuilt_ids)
    erasure.status = ErasureStatus.COMPLETE
    erasure.completed_at = timezone.now()
    erasure.receipt = receipt_for(erasure)
    erasure.save()
    setbacks.try_again(erased_keys(setbacks.named_rows()))
    audit.record(actor, "finish", "erasure", erasure.id, signature=erasure.receipt["signature"])

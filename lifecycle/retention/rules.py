"""Each job here runs again only when something is next due."""

from datetime import timedelta

from django.db.models import Min, Q
from django.utils import timezone

from core import jobs, setbacks
from core.actor import Actor
from core.tenancy import current_tenant
from memory import usage
from memory.models import Memory, Recall
from memory.policy import RETENTION_JOB, TRIM_JOB, retain_at, retention_settings
from memory.writing.deleting import expire_some
from tenants.holds import is_on_hold

_AT_ONCE = 200


def expire_batch(actor: Actor, kind: str, overdue: Q, ids: list[str] | None) -> bool:
    """Deletes those that a job names or, with none named, the next batch. True if more follow."""
    if ids is not None:
        if expire_some(actor=actor, overdue=overdue & Q(id__in=ids)):
            jobs.enqueue(kind, ids=ids)
        return False
    due = Memory.objects.filter(overdue, deleted_at=None, parent=None)
    free = due.exclude(id__in=setbacks.ids_in_hand(kind)).values_list("id", flat=True)
    if batch := list(map(str, free[:_AT_ONCE])):
        with jobs.set_aside_on_error(kind, ids=batch):
            expire_batch(actor, kind, overdue, batch)
    # A job is one transaction, and must not take more locks once it holds the audit chain's.
    if len(batch) == _AT_ONCE:
        jobs.enqueue(kind)
    return len(batch) == _AT_ONCE


@jobs.handler(RETENTION_JOB)
def apply_retention(*, actor: Actor, ids: list[str] | None = None) -> None:
    rules = retention_settings.current().days_by_type
    now, kept = timezone.now(), {str(kind): timedelta(days=days) for kind, days in rules.items()}
    overdue = Q()
    for kind in kept:
        overdue |= Q(memory_type=kind, created_at__lte=now - kept[kind])
    applies = kept and not is_on_hold(current_tenant())
    if applies and expire_batch(actor, RETENTION_JOB, overdue, ids):
        return
    ruled = Memory.objects.filter(memory_type__in=kept, deleted_at=None, parent=None)
    oldest = ruled.values_list("memory_type").annotate(Min("created_at"))
    if dues := [written + kept[kind] for kind, written in oldest]:
        retain_at(max(min(dues), now))


@jobs.handler(TRIM_JOB)
def trim_recall_log(*, actor: Actor) -> None:
    now, kept = timezone.now(), timedelta(days=retention_settings.current().recall_log_days)
    if not is_on_hold(current_tenant()):
        Recall.objects.filter(created_at__lte=now - kept).delete()
    if oldest := Recall.objects.aggregate(at=Min("created_at"))["at"]:
        usage.trim_after(max(oldest + kept, now))

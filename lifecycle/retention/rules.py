"""Each job here runs again only when something is next due."""

from datetime import timedelta
from typing import Any

from django.db.models import Min, Q
from django.utils import timezone

from audit.changes.journal import Journal, as_one, new_change, watched
from audit.changes.keepers import Fields
from audit.models import Change, Kind
from core import jobs, setbacks
from core.actor import Actor
from core.tenancy import current_tenant
from memory import usage
from memory.models import Memory, Recall, Status
from memory.policy import RETENTION_JOB, TRIM_JOB, retain_at, retention_settings
from memory.writing.deleting import expire_some
from memory.writing.revising import Revision
from tenants.holds import is_on_hold

_AT_ONCE = 200
_CAUSE = "retention"


def expire_batch(
    actor: Actor, kind: str, overdue: Q, cause: str, ids: list[str] | None, **arguments: Any
) -> bool:
    """Deletes those that a job names or, with none named, the next batch. True if more follow."""
    if ids is not None:
        if expire_some(actor=actor, overdue=overdue & Q(id__in=ids), cause=cause):
            jobs.enqueue(kind, ids=ids, **arguments)
        return False
    due = Memory.objects.filter(overdue, deleted_at=None, parent=None)
    free = due.exclude(id__in=setbacks.ids_in_hand(kind)).values_list("id", flat=True)
    if batch := list(map(str, free[:_AT_ONCE])):
        with jobs.set_aside_on_error(kind, ids=batch, **arguments):
            expire_batch(actor, kind, overdue, cause, batch, **arguments)
    # A job is one transaction, and must not take more locks once it holds the audit chain's.
    if len(batch) == _AT_ONCE:
        jobs.enqueue(kind, **arguments)
    return len(batch) == _AT_ONCE


def _kept() -> dict[str, timedelta]:
    rules = retention_settings.current().days_by_type
    return {str(kind): timedelta(days=days) for kind, days in rules.items()}


def _overdue() -> Q | None:
    if not (kept := _kept()) or is_on_hold(current_tenant()):
        return None
    now = timezone.now()
    return Q(*(Q(memory_type=k, created_at__lte=now - kept[k]) for k in kept), _connector=Q.OR)


def on_change(journal: Journal) -> None:
    """What a new rule deletes is a part of the change that made it, and is undone with that."""
    watch = watched.get()
    if watch and (watch.is_preview or watch.is_confirmed) and (overdue := _overdue()):
        with as_one(journal.entry):
            while expire_some(actor=journal.actor, overdue=overdue, cause=_CAUSE):
                pass
    jobs.enqueue(RETENTION_JOB, change_id=str(journal.entry.id))
    jobs.enqueue(TRIM_JOB)


def would_be_deleted_again(pending: Revision, memory: Memory, fields: Fields) -> str | None:
    kept = _kept().get(memory.memory_type)
    is_overdue = kept is not None and memory.created_at + kept <= pending.now
    if is_overdue and memory.deleted_at and fields.get("status", Status.DELETED) != Status.DELETED:
        return "A retention rule would delete it again. Change or undo that rule first."
    return None


@jobs.handler(RETENTION_JOB)
def apply_retention(
    *, actor: Actor, ids: list[str] | None = None, change_id: str | None = None
) -> None:
    if overdue := _overdue():
        change = Change.objects.filter(id__in=filter(None, [change_id]), undone_at=None).first()
        with as_one(change or new_change(actor, Kind.RETENTION)) as change:
            if expire_batch(actor, RETENTION_JOB, overdue, _CAUSE, ids, change_id=str(change.id)):
                return
    ruled = Memory.objects.filter(memory_type__in=(kept := _kept()), deleted_at=None, parent=None)
    oldest = ruled.values_list("memory_type").annotate(Min("created_at"))
    if dues := [written + kept[kind] for kind, written in oldest]:
        retain_at(max(min(dues), timezone.now()))


@jobs.handler(TRIM_JOB)
def trim_recall_log(*, actor: Actor) -> None:
    now, kept = timezone.now(), timedelta(days=retention_settings.current().recall_log_days)
    if not is_on_hold(current_tenant()):
        Recall.objects.filter(created_at__lte=now - kept).delete()
    if oldest := Recall.objects.aggregate(at=Min("created_at"))["at"]:
        usage.trim_after(max(oldest + kept, now))

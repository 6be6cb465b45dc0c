"""The background work that a tenant is owed."""

from typing import Any

from django.db import transaction
from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone

from audit import services as audit
from core import jobs, setbacks
from core.actor import Actor
from core.models import Job
from core.tenancy import current_tenant

MOST_NAMED = 100

_FAILED = Q(failed_at__isnull=False)
_STUCK = ~Q(last_error="") | _FAILED


def _jobs() -> QuerySet[Job]:
    return Job.objects.filter(tenant=current_tenant())


def by_kind(*, actor: Actor) -> list[Any]:
    """What is due, under way or stuck. What is only planned for a later time is left out."""
    actor.require_tenant_admin()
    owed = _jobs().filter(_STUCK | Q(run_after__lte=timezone.now()) | Q(attempts__gt=0))
    kinds = (
        owed.values("kind")
        .annotate(
            waiting=Count("id", filter=~_FAILED),
            failed=Count("id", filter=_FAILED),
            oldest_at=Min("created_at"),
            error=Max("last_error"),
        )
        .order_by("kind")
    )
    return [{**each, "stuck": _stuck(each["kind"]) if each["error"] else []} for each in kinds]


def failed(*, actor: Actor) -> QuerySet[Job]:
    """Those that are not tried again until someone asks."""
    actor.require_tenant_admin()
    return _jobs().filter(_FAILED)


def _stuck(kind: str) -> list[dict[str, Any]]:
    return [
        {"ids": job.stuck_on, "error": job.last_error, "failed": job.failed_at is not None}
        for job in setbacks.stuck().filter(kind=kind).order_by("failed_at", "id")[:MOST_NAMED]
    ]


@transaction.atomic
def retry(*, actor: Actor) -> int:
    actor.require_tenant_admin()
    _jobs().filter(_FAILED).update(failed_at=None, attempts=0, last_error="Failed before.")
    count = hurry()
    audit.record(actor, "retry", "jobs", None, count=count)
    return count


def hurry() -> int:
    """Makes due now what was put off after a failure."""
    transaction.on_commit(jobs.wake_worker)
    put_off = _jobs().filter(_STUCK, failed_at=None).select_for_update(skip_locked=True)
    return Job.objects.filter(pk__in=put_off.values("pk")).update(run_after=timezone.now())

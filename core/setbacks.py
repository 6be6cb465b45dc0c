"""What becomes of a job that has not succeeded, so that one bad item holds up no other.

A job over several `ids` is halved until the culprit stands alone. Any other is tried again, and
meanwhile names what it is about: its one id, its `group` of ids that belong together, or else its
first argument that ends in `_id`.
"""

import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from itertools import chain
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import DurationField, ExpressionWrapper, QuerySet
from django.db.models.functions import Least, Random
from django.utils import timezone

from core.errors import FleetloreError
from core.models import Job
from core.tenancy import current_tenant

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
RETRY_DELAY = timedelta(seconds=5)
LONGEST_POSTPONEMENT = timedelta(minutes=5)

_MOMENT = timedelta(milliseconds=1)
_LONGEST_ID = 36


class Failure(Exception):
    """Fails an attempt, for a reason that quotes no memory and so can be shown."""


class Postpone(Failure):
    """Raised by a job whose provider is away. Waiting for it uses up no attempts.

    The tenant's other jobs of its kind wait too, unless the reason is this one's `alone`.
    """

    def __init__(self, reason: str, *, seconds: float = 0, alone: bool = False) -> None:
        super().__init__(reason)
        self.delay = timedelta(seconds=seconds)
        self.alone = alone


def reason_for(error: Exception) -> str:
    """Of an unexpected one only the code or the class, since its message may quote a memory."""
    if isinstance(error, Failure):
        return str(error)
    return error.code if isinstance(error, FleetloreError) else type(error).__name__


def is_divisible(job: Job) -> bool:
    return len(job.arguments.get("ids") or ()) > 1


def divide(job: Job) -> None:
    ids = job.arguments["ids"]
    kept = {name: getattr(job, name) for name in ("tenant", "kind", "is_slow", "created_at")}
    halves = ids[: len(ids) // 2], ids[len(ids) // 2 :]
    Job.objects.bulk_create(Job(arguments=job.arguments | {"ids": half}, **kept) for half in halves)
    job.delete()


@transaction.atomic
def fail(job: Job, error: Exception) -> None:
    trace = error.__cause__ if isinstance(error, Failure) else error
    reason = reason_for(error)
    logger.warning("Job %s failed on attempt %d: %s", job, job.attempts, reason, exc_info=trace)
    row, now = Job.objects.filter(pk=job.pk), timezone.now()
    if is_divisible(job):
        row.update(last_error=reason, run_after=now)
        return
    retry_at = now + RETRY_DELAY * 2 ** (job.attempts - 1)
    if row.update(last_error=reason, run_after=retry_at, stuck_on=_subject(job)):
        # The same work may have been asked for before, and have failed then too.
        earlier = stuck(job.tenant).filter(kind=job.kind, arguments=job.arguments)
        _unclaimed(earlier.exclude(pk=job.pk)).delete()
        if job.attempts >= MAX_ATTEMPTS:
            give_up(job, reason)


def give_up(job: Job, reason: str) -> None:
    logger.error("Job %s failed for good: %s", job, reason)
    failed = {"failed_at": timezone.now(), "last_error": reason, "stuck_on": _subject(job)}
    Job.objects.filter(pk=job.pk).update(**failed)


@transaction.atomic
def postpone(job: Job, waiting: Postpone) -> None:
    now = timezone.now()
    patience = min((now - job.created_at) / 10, LONGEST_POSTPONEMENT)
    until = now + max(RETRY_DELAY, patience, waiting.delay)
    if not waiting.alone:
        # Or an outage would keep the worker spinning. In case the fault lies with some of them,
        # they are shuffled, and this one comes last.
        alike = Job.objects.filter(tenant=job.tenant, kind=job.kind, failed_at=None)
        shuffled = until + ExpressionWrapper(Random() * _MOMENT, DurationField())
        due = _unclaimed(alike.filter(run_after__lte=now))
        due.update(run_after=shuffled, last_error=str(waiting))
    Job.objects.filter(pk=job.pk).update(
        attempts=job.attempts - 1,
        run_after=until + _MOMENT,
        last_error=str(waiting),
        stuck_on=_subject(job) if waiting.alone else job.stuck_on,
    )


def stuck(tenant: Any = None) -> QuerySet[Job]:
    """The jobs, of the current tenant as a rule, that are held up by what they are about."""
    return Job.objects.filter(tenant=tenant or current_tenant()).exclude(stuck_on=[])


def named_rows() -> set[UUID]:
    """What the current tenant's stuck jobs are about, as far as that has a UUID."""
    rows = set()
    for id in chain.from_iterable(stuck().values_list("stuck_on", flat=True)):
        with suppress(ValueError):
            rows.add(UUID(id))
    return rows


def ids_in_hand(kind: str) -> set[str]:
    """The `ids` of the current tenant's jobs of a kind, failed ones too."""
    owed = Job.objects.filter(tenant=current_tenant(), kind=kind)
    return {id for ids in owed.values_list("arguments__ids", flat=True) for id in ids or ()}


@transaction.atomic
def try_again(ids: Iterable[UUID | str]) -> None:
    """These have changed or gone, so a job that is stuck on one may now succeed, or be needless."""
    _unclaimed(stuck().filter(stuck_on__overlap=list(map(str, ids)))).update(
        failed_at=None, attempts=Least("attempts", MAX_ATTEMPTS - 1), run_after=timezone.now()
    )


def _subject(job: Job) -> list[str]:
    listed = job.arguments.get("ids") or job.arguments.get("group") or []
    named = [value for name, value in job.arguments.items() if name.endswith("_id")]
    # Some rows have a digest for a key, and no digest is ever shown.
    return [id for id in listed if len(id) <= _LONGEST_ID] or named[:1]


def _unclaimed(jobs: QuerySet[Job]) -> QuerySet[Job]:
    return Job.objects.filter(pk__in=jobs.select_for_update(skip_locked=True).values("pk"))

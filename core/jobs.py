"""Background work. The job row is the record; the broker only wakes a worker."""

import logging
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, TypeVar

from celery import shared_task
from django.db import transaction
from django.utils import timezone
from django_tenants.utils import tenant_context
from kombu.exceptions import OperationalError

from core.actor import Actor, Credential
from core.models import Job
from core.tenancy import current_tenant

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
RETRY_DELAY = timedelta(seconds=5)
DRAIN_SECONDS = 20

Handler = TypeVar("Handler", bound=Callable[..., None])
_handlers: dict[str, Callable[..., None]] = {}


class Postpone(Exception):
    """Raised by a job whose provider is away. Waiting for it uses up no attempts."""


def handler(kind: str) -> Callable[[Handler], Handler]:
    """Registers a function that takes `actor` and the job's arguments, inside the job's tenant."""

    def register(function: Handler) -> Handler:
        _handlers[kind] = function
        return function

    return register


def enqueue(
    kind: str, *, run_after: datetime | None = None, once: str | None = None, **arguments: Any
) -> None:
    """Saves a job for the current tenant. Call it in the transaction that causes the work."""
    job = Job(tenant=current_tenant(), kind=kind, arguments=arguments, once=once)
    if run_after is None:
        transaction.on_commit(_wake_worker)
    else:
        job.run_after = run_after
    Job.objects.bulk_create([job], ignore_conflicts=True)


def _wake_worker() -> None:
    try:
        run_due_jobs.apply_async(retry=False)
    except OperationalError:
        logger.warning("The broker is away; the job will run at a later sweep.")


@shared_task(name="fleetlore.run_due_jobs")
def run_due_jobs() -> None:
    deadline = time.monotonic() + DRAIN_SECONDS
    while time.monotonic() < deadline and (job := _claim()):
        if job.failed_at is None:
            _run(job)


@transaction.atomic
def _claim() -> Job | None:
    """Counts the attempt before it is made, so that a job which kills its worker also runs out."""
    now = timezone.now()
    due = Job.objects.filter(failed_at=None, run_after__lte=now).order_by("run_after")
    job = due.select_related("tenant").select_for_update(skip_locked=True, of=["self"]).first()
    if job is None:
        return None
    if job.attempts >= MAX_ATTEMPTS:
        job.failed_at = now
        logger.error("Job %s failed for good: %s", job, job.last_error or "its worker died")
    else:
        job.run_after = now + RETRY_DELAY * 2**job.attempts
        job.attempts += 1
    job.save()
    return job


def _run(job: Job) -> None:
    """The job's effects and its removal commit together, under a lock that dies with the worker."""
    row = Job.objects.filter(pk=job.pk)
    try:
        with tenant_context(job.tenant), transaction.atomic():
            # First, so that a recurring job can enqueue its successor under the same `once`.
            if row.delete()[0]:
                actor = Actor(Credential.SYSTEM, tenant_id=job.tenant.slug)
                _handlers[job.kind](actor=actor, **job.arguments)
    except Postpone:
        row.update(attempts=job.attempts - 1, run_after=timezone.now() + RETRY_DELAY)
    except Exception as error:
        logger.exception("Job %s failed on attempt %d.", job, job.attempts)
        # The class alone, since a message may quote a memory.
        row.update(last_error=type(error).__name__)

"""Background work. The job row is the record; the broker only wakes a worker."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from datetime import datetime
from typing import Any, TypeVar

from celery import shared_task
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction
from django.utils import timezone
from django_tenants.utils import tenant_context
from opentelemetry.trace import SpanKind, StatusCode, get_current_span
from psycopg.errors import DiskFull

from core import budgets, leases, logs, setbacks, tracing
from core.actor import Actor, Credential
from core.errors import Forbidden, RateLimited
from core.models import Job
from core.setbacks import MAX_ATTEMPTS, RETRY_DELAY, Failure, Postpone
from core.tenancy import current_tenant
from core.turns import Turns

__all__ = ["MAX_ATTEMPTS", "Failure", "Postpone"]

logger = logging.getLogger(__name__)

DRAIN_SECONDS = 20
BROKER_REST_SECONDS = 5

Handler = TypeVar("Handler", bound=Callable[..., None])
CHORES: list[Callable[[], None]] = []
"""The server's own work, which no tenant owes. Each runs before the jobs, and must be brief."""
_handlers: dict[str, Callable[..., None]] = {}
_slow_kinds: set[str] = set()
_atomic_kinds: set[str] = set()
_turns = Turns()
_broker_rests_until = 0.0
_was_put_off = ContextVar("whether the running job was put off before", default=False)


def handler(kind: str, *, slow: bool = False, atomic: bool = True) -> Callable[[Handler], Handler]:
    """Registers a function that takes `actor` and the job's arguments, inside the job's tenant.

    A slow one gives way to the others, and is never atomic. One that is not atomic makes its own
    transactions, and must be safe to repeat. An argument `ids` lists items that may be worked on
    apart: see `core/setbacks.py`.
    """

    def register(function: Handler) -> Handler:
        _handlers[kind] = function
        if slow:
            _slow_kinds.add(kind)
        elif atomic:
            _atomic_kinds.add(kind)
        return function

    return register


def enqueue(
    kind: str, *, run_after: datetime | None = None, once: str | None = None, **arguments: Any
) -> None:
    """Saves a job for the current tenant. Call it in the transaction that causes the work."""
    enqueue_each(kind, [arguments], run_after=run_after, once=once)


def enqueue_each(
    kind: str,
    each: list[dict[str, Any]],
    *,
    run_after: datetime | None = None,
    once: str | None = None,
) -> None:
    if each and run_after is None:
        transaction.on_commit(wake_worker)
    shared = _fields_of(kind) | {"once": once, "run_after": run_after or timezone.now()}
    Job.objects.bulk_create([Job(arguments=a, **shared) for a in each], ignore_conflicts=True)


def _fields_of(kind: str) -> dict[str, Any]:
    return {"tenant": current_tenant(), "kind": kind, "is_slow": kind in _slow_kinds}


@transaction.atomic
def set_aside(error: Exception, kind: str, *, once: str | None = None, **arguments: Any) -> None:
    """Leaves a step that has failed to a job, as that job's first attempt."""
    fields = _fields_of(kind) | {"once": once}
    first = {"arguments": arguments, "attempts": 1}
    if once is None:
        job, is_new = Job.objects.create(**fields, **first), True
    else:
        job, is_new = Job.objects.get_or_create(**fields, defaults=first)
    if is_new:
        setbacks.fail(job, error)
        transaction.on_commit(wake_worker)


@contextmanager
def set_aside_on_error(kind: str, *, once: str | None = None, **arguments: Any) -> Iterator[None]:
    """For one step of many. If it raises, it is left to this job, and the others go on.

    In a transaction the step is undone. Outside one it makes its own, and must be safe to repeat.
    """
    is_nested = connection.in_atomic_block
    try:
        with transaction.atomic() if is_nested else nullcontext():
            yield
            if is_nested:
                # Or a deferred constraint would fail the commit of all the steps.
                connection.check_constraints()
    except (Postpone, Forbidden, RateLimited, budgets.OutOfTime):
        # An outage, lost rights or a spent quota would meet every step alike.
        raise
    except Exception as error:
        set_aside(error, kind, once=once, **arguments)


def was_put_off() -> bool:
    """Whether the job that is running has failed or been postponed before."""
    return _was_put_off.get()


def is_waiting(kind: str, *, since: datetime) -> bool:
    """Whether the current tenant has such a job that was due by then, and has no worker yet."""
    waiting = Job.objects.filter(tenant=current_tenant(), kind=kind, failed_at=None)
    return waiting.filter(run_after__lte=since).exists()


def wake_worker() -> None:
    """It follows a commit, so no trouble with the broker may fail the request, or slow many."""
    global _broker_rests_until
    if time.monotonic() < _broker_rests_until:
        return
    try:
        run_due_jobs.apply_async(retry=False)
    except Exception as error:
        _broker_rests_until = time.monotonic() + BROKER_REST_SECONDS
        logger.warning("The broker is away, so jobs wait for a sweep: %r", error)


@shared_task(name="fleetlore.run_due_jobs")
def run_due_jobs() -> None:
    try:
        with budgets.within(settings.JOB_SECONDS):
            _do_chores()
            _drain()
    except (OperationalError, InterfaceError) as error:
        logger.warning("Jobs wait for the database: %s", str(error).partition("\n")[0])


def _do_chores() -> None:
    for chore in CHORES:
        try:
            chore()
        except (OperationalError, InterfaceError):
            raise
        except Exception:
            logger.exception("The chore %s failed, and runs again next time.", chore.__name__)


def _drain() -> None:
    deadline = time.monotonic() + DRAIN_SECONDS
    while time.monotonic() < deadline:
        with transaction.atomic():
            if (job := _turns.take_next(timezone.now())) is None:
                return
            if not _claim(job):
                continue
        with (
            logs.labelled(job=job.pk, tenant=job.tenant.slug),
            tracing.span(f"job {job.kind}", SpanKind.CONSUMER) as span,
        ):
            span.set_attribute("fleetlore.tenant", job.tenant.slug)
            _run(job)


def _claim(job: Job) -> bool:
    """Counts the attempt before it is made, so that one which kills its worker is a failure too."""
    if job.attempts and setbacks.is_divisible(job):
        setbacks.divide(job)
        return False
    if job.attempts >= MAX_ATTEMPTS:
        setbacks.give_up(job, job.last_error or "Its worker died.")
        return False
    job.run_after = timezone.now() + max(leases.LEASE, RETRY_DELAY * 2**job.attempts)
    job.attempts += 1
    job.save()
    return True


def _run(job: Job) -> None:
    token = _was_put_off.set(bool(job.last_error))
    try:
        with _own_budget(), tenant_context(job.tenant):
            _handle(job)
    except Postpone as waiting:
        setbacks.postpone(job, waiting)
    except Exception as error:
        get_current_span().set_status(StatusCode.ERROR, setbacks.reason_for(error))
        setbacks.fail(job, error)
    finally:
        _was_put_off.reset(token)


@contextmanager
def _own_budget() -> Iterator[None]:
    """And another afterwards, in which to record what became of the job."""
    budgets.renew(settings.JOB_SECONDS)
    try:
        yield
    except Exception as error:
        if budgets.is_spent():
            connection.close()
            raise Failure(f"It was stopped after {settings.JOB_SECONDS:g} seconds.") from error
        if isinstance(error.__cause__, DiskFull):
            raise Postpone("The database's disk is full.") from error
        raise
    finally:
        budgets.renew(settings.JOB_SECONDS)


def _handle(job: Job) -> None:
    actor = Actor(Credential.SYSTEM, tenant_id=job.tenant.slug)
    row = Job.objects.filter(pk=job.pk)
    if job.kind not in _atomic_kinds:
        with leases.renewed(job):
            _handlers[job.kind](actor=actor, **job.arguments)
        row.delete()
        return
    # The job's effects and its removal commit together, under a lock that dies with the worker.
    with transaction.atomic():
        # First, so that a recurring job can enqueue its successor under the same `once`.
        if row.delete()[0]:
            _handlers[job.kind](actor=actor, **job.arguments)

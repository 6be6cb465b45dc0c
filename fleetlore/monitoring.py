"""Probes and metrics. They pass by Django, since they call any address and must not queue."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import closing
from functools import cache

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Count, Min, Q
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from core import budgets
from core.errors import NotFound, Unauthorized, Unavailable
from core.models import Job
from fleetlore.bridge import Message, Send, refusal, reply

PATHS = ("/livez", "/readyz", "/metrics")


async def answer(scope: Message, send: Send) -> None:
    if scope["path"] == "/livez":
        messages = reply(200, "text/plain", b"ok\n")
    elif scope["path"] == "/readyz":
        messages = await asyncio.to_thread(_readiness)
    else:
        authorization = dict(scope["headers"]).get(b"authorization", b"")
        messages = await asyncio.to_thread(_metrics, authorization)
    for message in messages:
        await send(message)


def _readiness() -> list[Message]:
    """The broker and the embedder are left out: requests are served without either."""
    try:
        with budgets.within(settings.REQUEST_SECONDS), closing(connection):
            connection.ensure_connection()
            _require_migrated()
    except (DatabaseError, InterfaceError):
        return refusal(Unavailable("The database is unavailable."))
    except Unavailable as error:
        return refusal(error)
    return reply(200, "text/plain", b"ok\n")


@cache
def _require_migrated() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise Unavailable("The database is behind this version. Run `fleetlore migrate`.")


def _metrics(authorization: bytes) -> list[Message]:
    if not settings.METRICS_TOKEN:
        return refusal(NotFound("Set FLEETLORE_METRICS_TOKEN to turn the metrics on."))
    if not constant_time_compare(authorization, f"Bearer {settings.METRICS_TOKEN}"):
        return refusal(Unauthorized("Send FLEETLORE_METRICS_TOKEN as a bearer token."))
    registry = CollectorRegistry()
    registry.register(_Backlog())
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(REGISTRY)
    return reply(200, CONTENT_TYPE_LATEST, generate_latest(registry))


class _Backlog(Collector):
    """The job rows are the record, so workers need no port of their own."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = timezone.now()
        is_due, has_failed = Q(failed_at=None, run_after__lte=now), Q(failed_at__isnull=False)
        kinds = Job.objects.values_list("kind").annotate(
            due=Count("id", filter=is_due),
            failed=Count("id", filter=has_failed),
            oldest=Min("run_after", filter=is_due, default=now),
        )
        try:
            with budgets.within(settings.REQUEST_SECONDS), closing(connection):
                rows = list(kinds)
        except (DatabaseError, InterfaceError):
            rows = None
        yield GaugeMetricFamily("fleetlore_database_up", "It answered.", int(rows is not None))
        due, failed, delay = (
            GaugeMetricFamily(f"fleetlore_jobs_{name}", meaning, labels=["kind"])
            for name, meaning in [
                ("due", "Jobs that wait for a worker."),
                ("failed", "Jobs that have run out of attempts."),
                ("delay_seconds", "How long the oldest has been due."),
            ]
        )
        for kind, due_count, failed_count, oldest in rows or ():
            due.add_metric([kind], due_count)
            failed.add_metric([kind], failed_count)
            delay.add_metric([kind], (now - oldest).total_seconds())
        yield from (due, failed, delay)

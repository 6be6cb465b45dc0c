"""Use counts. A search only notes what it returned; a thread saves the notes in batches."""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db import DatabaseError, connection
from django_tenants.utils import tenant_context

from core.sql import columns
from core.tenancy import current_tenant

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 0.5

_ADD = """
    INSERT INTO memory_usage AS stored (memory_id, recall_count, last_recalled_at)
    SELECT id, uses, now() FROM unnest(%s::uuid[], %s::int[]) AS used (id, uses)
    JOIN memory_memory USING (id) ORDER BY id
    ON CONFLICT (memory_id) DO UPDATE
    SET recall_count = stored.recall_count + excluded.recall_count, last_recalled_at = now()
"""

_lock = threading.Lock()
_flushing = threading.Lock()
_waiting: defaultdict[Any, Counter[UUID]] = defaultdict(Counter)


def count_now(ids: Collection[UUID]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(_ADD, columns(list(Counter(ids).items())))


def count_later(ids: Collection[UUID]) -> None:
    if not ids:
        return
    with _lock:
        if not _waiting:
            timer = threading.Timer(FLUSH_SECONDS, flush)
            timer.daemon = True
            timer.start()
        _waiting[current_tenant()].update(ids)


def flush() -> None:
    """Saves what is waiting. Call it on a thread that serves no request."""
    with _flushing:
        with _lock:
            batches = dict(_waiting)
            _waiting.clear()
        for tenant, uses in batches.items():
            try:
                with tenant_context(tenant):
                    count_now(uses)
            except DatabaseError as error:
                logger.warning("Lost %d use counts of %s: %s", uses.total(), tenant, error)
        connection.close()

"""Notes that a request leaves behind, to be saved together a moment later, off its path."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from django.db import connection, transaction
from django_tenants.utils import tenant_context

from core.halving import is_database_trouble, unsaved
from core.tenancy import current_tenant

logger = logging.getLogger(__name__)

DELAY_SECONDS = 0.5
_MOST_WAITING = 100_000

Note = TypeVar("Note")

_batchers: list["Batcher[Any]"] = []
_flushing = threading.Lock()


class Batcher(Generic[Note]):
    """Calls `save` with one tenant's notes, in that tenant and in a transaction.

    A note that cannot be saved is lost alone: `save` is then called again with the others.
    """

    def __init__(self, save: Callable[[list[Note]], None]) -> None:
        self._save = save
        self._lock = threading.Lock()
        self._waiting: defaultdict[Any, list[Note]] = defaultdict(list)
        self._saving: dict[Any, list[Note]] = {}
        _batchers.append(self)

    def add(self, note: Note) -> None:
        self._keep(current_tenant(), [note])

    def waiting(self) -> list[Note]:
        """This process's notes for the current tenant. Those that it leaves out are saved."""
        with self._lock:
            tenant = current_tenant()
            return [*self._saving.get(tenant, ()), *self._waiting.get(tenant, ())]

    def _keep(self, tenant: Any, notes: list[Note]) -> None:
        with self._lock:
            if not self._waiting:
                timer = threading.Timer(DELAY_SECONDS, self._flush)
                timer.daemon = True
                timer.start()
            self._waiting[tenant] += notes

    def _flush(self) -> None:
        with _flushing:
            with self._lock:
                self._saving, self._waiting = self._waiting, defaultdict(list)
            for tenant, notes in self._saving.items():
                try:
                    with tenant_context(tenant), transaction.atomic():
                        lost = [error for _, error in unsaved(notes, self._save)]
                except Exception as error:
                    if is_database_trouble(error):
                        logger.warning("%d notes wait for the database: %s", len(notes), error)
                        self._keep(tenant, notes[-_MOST_WAITING:])
                        continue
                    lost = [error] * len(notes)
                if lost:
                    logger.error("Lost %d notes of tenant %s.", len(lost), tenant, exc_info=lost[0])
            self._saving = {}
            connection.close()


def flush_all() -> None:
    """Saves what is waiting, now. Call it on a thread that is serving no request."""
    for batcher in _batchers:
        batcher._flush()

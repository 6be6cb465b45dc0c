"""Which tenants this process mirrors, within its budget, and the thread that tends them.

A search never waits for a tenant to be loaded: it asks for that, and reads PostgreSQL meanwhile.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import OperationalError, connection
from django_tenants.utils import tenant_context
from psycopg.errors import LockNotAvailable

from core import touches
from core.sql import Sql
from core.tenancy import current_tenant
from memory.indexing import spaces
from memory.indexing.keywords import indexed_passages
from memory.resident.mirror import PAGE, Mirror, expected_bytes
from memory.resident.postings import MOST_SLOTS
from tenants.models import Tenant

logger = logging.getLogger(__name__)

TEND_SECONDS = 2
"""How soon what was erased leaves a process that gets no request."""
# A process that is cut off from the database cannot learn of an erasure.
_CUT_OFF_SECONDS = 30
# One that was searched more lately keeps its place, so that tenants do not push each other out.
_IDLE_SECONDS = 60
_AFTER_AN_ERROR_SECONDS, _OUTGROWN_SECONDS = 10, 3600
_LARGEST_BACKLOG = 4 * PAGE
_AFTER_THE_REPLY_SECONDS = 0.05
_ID_BYTES = 16

_IS_WATCHED = Sql("""
    SELECT count(*) = 12 FROM pg_trigger
    WHERE tgname LIKE 'touch\\_on\\_%%' AND tgenabled = 'A' AND tgrelid IN (
        'memory_memory'::regclass, 'memory_embedding'::regclass, 'memory_usage'::regclass
    )
""")


class Residents:
    def __init__(self) -> None:
        self.wake: Callable[[], None] | None = None
        """Has `tend` called soon. Until something can, no tenant becomes resident."""
        self._lock = threading.Lock()
        self._mirrors: dict[str, Mirror] = {}
        self._wanted: dict[str, Tenant] = {}
        self._refused: dict[str, float] = {}
        self._position: touches.Position | None = None
        self._heard_at = 0.0

    def current(self, *, only_reads: bool = False) -> Mirror | None:
        """The current tenant's, with every change that was committed before this call.

        For a request that `only_reads`, those before it began will do, which often saves asking.
        """
        if self.wake is None or connection.in_atomic_block or settings.RESIDENT_MB <= 0:
            return None
        tenant = current_tenant()
        schema = tenant.schema_name
        if (mirror := self._informed(schema, tenant.stamp if only_reads else None)) is None:
            if schema not in self._mirrors and schema not in self._refused:
                self._wanted[schema] = tenant
                self.wake()
            return None
        mirror.used_at = time.monotonic()
        if mirror.backlog > _LARGEST_BACKLOG:
            self.wake()
            return None
        try:
            mirror.catch_up()
        except OperationalError as error:
            if isinstance(error.__cause__, LockNotAvailable):
                return None
            raise
        return mirror

    def mirrors(self) -> list[Mirror]:
        return list(self._mirrors.values())

    def forget_all(self) -> None:
        with self._lock:
            self._mirrors.clear()
            self._refused.clear()
            self._position = None

    def tend(self, seconds: float = TEND_SECONDS) -> bool:
        """One round, which loads for about that long. Says whether more is waiting."""
        now = time.monotonic()
        with self._lock:
            self._refused = {schema: at for schema, at in self._refused.items() if at > now}
        if not (self._mirrors or self._wanted):
            self._position = None
            return False
        try:
            self._listen()
        except Exception:
            if now > self._heard_at + _CUT_OFF_SECONDS:
                self.forget_all()
            raise
        if self._position is None:
            touches.begin()
            self._listen()
        while self._wanted:
            schema, tenant = self._wanted.popitem()
            with self._given_up_on_error(schema), tenant_context(tenant):
                self._admit(tenant)
        # The smallest first, so that none waits for a large one.
        waiting = [mirror for mirror in self.mirrors() if mirror.needs_work]
        for mirror in sorted(waiting, key=lambda mirror: mirror.nbytes):
            with self._given_up_on_error(mirror.tenant.schema_name):
                _work_on(mirror, until=now + seconds)
        self._keep_to_the_budget()
        touches.trim()
        return any(
            mirror.backlog or not mirror.is_loaded for mirror in waiting if self._has(mirror)
        )

    def start(self) -> None:
        asked = threading.Event()
        self.wake = asked.set
        threading.Thread(target=self._run, args=[asked], name="residents", daemon=True).start()

    def _run(self, asked: threading.Event) -> None:
        is_busy = False
        while True:
            if not is_busy and asked.wait(TEND_SECONDS):
                time.sleep(_AFTER_THE_REPLY_SECONDS)
            asked.clear()
            try:
                is_busy = self.tend()
            except Exception as error:
                is_busy = False
                logger.warning("Resident tenants cannot catch up: %r", error)
                time.sleep(TEND_SECONDS)
            finally:
                with suppress(DatabaseError):
                    connection.close()

    def _informed(self, schema: str, stamp: str | None) -> Mirror | None:
        mirror = self._mirrors.get(schema)
        if mirror is not None and mirror.space.id != spaces.current_id():
            self._forget(schema)
        elif mirror is not None and mirror.is_loaded:
            if (known := self._position) is None or known.stamp != stamp:
                self._listen()
            return mirror if self._has(mirror) else None
        return None

    def _has(self, mirror: Mirror) -> bool:
        return self._mirrors.get(mirror.tenant.schema_name) is mirror

    def _listen(self) -> None:
        """Passes on all tenants' changes. Several threads may ask at once, and hear of the same."""
        news = touches.since(self._position)
        with self._lock:
            self._heard_at, known = time.monotonic(), self._position
            now = news.position
            if not (news.is_complete and known and now and known.era == now.era):
                self._mirrors.clear()
                self._position = now
                return
            for xid, schema, kind, ids in news.touched:
                if schema not in self._mirrors or known.knows(xid):
                    continue
                if ids is None:
                    del self._mirrors[schema]
                else:
                    each = [ids[at : at + _ID_BYTES] for at in range(0, len(ids), _ID_BYTES)]
                    self._mirrors[schema].note(kind, each)
            if not known.is_after(now):
                self._position = now

    def _admit(self, tenant: Tenant) -> None:
        if tenant.schema_name in self._mirrors:
            return
        space, passages = spaces.load(spaces.current_id(), "query"), indexed_passages()
        # Until the tenant is migrated, nothing would tell of its changes.
        is_possible = passages < MOST_SLOTS // 2 and _IS_WATCHED.rows()[0][0]
        if is_possible and self._make_room(expected_bytes(passages, space)):
            mirror = Mirror(tenant, space, expected=passages + passages // 20)
            with self._lock:
                self._mirrors[tenant.schema_name] = mirror
        else:
            self._refuse(tenant.schema_name)

    def _make_room(self, needed: int) -> bool:
        lacking = needed + sum(mirror.nbytes for mirror in self.mirrors()) - _budget()
        if lacking <= 0:
            return True
        leaving = []
        for mirror in sorted(self.mirrors(), key=lambda mirror: mirror.used_at):
            if lacking > 0 and mirror.used_at < time.monotonic() - _IDLE_SECONDS:
                leaving.append(mirror)
                lacking -= mirror.nbytes
        for mirror in leaving if lacking <= 0 else []:
            self._forget(mirror.tenant.schema_name)
        return lacking <= 0

    def _keep_to_the_budget(self) -> None:
        """Tenants grow, and one may take more than was expected."""
        excess = sum(mirror.nbytes for mirror in self.mirrors()) - _budget()
        while excess > 0 and (mirrors := self.mirrors()):
            mirror = min(mirrors, key=lambda each: (each.nbytes <= _budget(), each.used_at))
            excess -= mirror.nbytes
            is_oversized = mirror.nbytes > _budget()
            self._refuse(
                mirror.tenant.schema_name, _OUTGROWN_SECONDS if is_oversized else _IDLE_SECONDS
            )

    @contextmanager
    def _given_up_on_error(self, schema: str) -> Iterator[None]:
        """One tenant's trouble must not keep an erasure from the others."""
        try:
            yield
        except Exception as error:
            logger.warning("Schema %s is searched in PostgreSQL for now: %r", schema, error)
            self._refuse(schema, seconds=_AFTER_AN_ERROR_SECONDS)

    def _refuse(self, schema: str, seconds: float = _IDLE_SECONDS) -> None:
        with self._lock:
            self._mirrors.pop(schema, None)
            self._refused[schema] = time.monotonic() + seconds

    def _forget(self, schema: str) -> None:
        with self._lock:
            self._mirrors.pop(schema, None)


def _budget() -> int:
    return int(settings.RESIDENT_MB * 1_000_000)


def _work_on(mirror: Mirror, *, until: float) -> None:
    """At least one step, however late it is."""
    if mirror.is_behind or not mirror.is_loaded:
        with tenant_context(mirror.tenant):
            while mirror.is_behind or not mirror.is_loaded:
                mirror.catch_up(PAGE)
                if not mirror.is_loaded:
                    mirror.load_a_page()
                if time.monotonic() > until:
                    break
    mirror.tidy()


residents = Residents()

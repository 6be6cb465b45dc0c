"""A tenant as JSON Lines: from one snapshot, and a piece at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db import connection, transaction
from django.utils import timezone
from django_tenants.utils import tenant_context
from pydantic_core import to_json

from audit import services as audit
from core.actor import Actor
from core.tenancy import current_tenant
from lifecycle.erasure import registry
from lifecycle.erasure.replay import wait_for_erasures
from lifecycle.porting import format
from lifecycle.porting.entity_names import namer
from lifecycle.porting.kinds import kinds
from tenants.models import Tenant

_PIECE_BYTES = 128 * 1024
# A reader that stalls would keep PostgreSQL from vacuuming, for every tenant.
_SNAPSHOT = """
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET LOCAL idle_in_transaction_session_timeout = '5min'
"""
_OVERTAKEN = {"record": "abort", "reason": "Something was erased meanwhile. Export again."}


def export(*, actor: Actor) -> Iterator[bytes]:
    """One thread must read it all, and close it: the snapshot is that thread's transaction."""
    actor.require_tenant_admin()
    with transaction.atomic():
        audit.record(actor, "export", "tenant", actor.tenant_id, version=format.VERSION)
    return _pieces(current_tenant())


def _pieces(tenant: Tenant) -> Iterator[bytes]:
    erasures = registry.length(tenant.schema_name)
    with tenant_context(tenant):
        # Or the snapshot could lack an erasure that has been counted already.
        wait_for_erasures()
    with tenant_context(tenant), transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute(_SNAPSHOT)
        piece = bytearray()
        for record in _records(tenant):
            piece += _line(record)
            if len(piece) >= _PIECE_BYTES or record["record"] == "end":
                # The snapshot still holds what has been erased since.
                if registry.length(tenant.schema_name) != erasures:
                    yield _line(_OVERTAKEN)
                    return
                yield bytes(piece)
                piece.clear()


def _records(tenant: Tenant) -> Iterator[dict[str, Any]]:
    yield {
        "record": "header",
        "format": format.NAME,
        "version": format.VERSION,
        "tenant_id": tenant.slug,
        "exported_at": timezone.now(),
        "settings": tenant.settings,
    }
    counts, named = Counter[str](), namer()
    for name, kind in kinds().items():
        for record in kind().exported(named):
            counts[name] += 1
            yield record
    yield {"record": "end", "counts": counts}


def _line(record: dict[str, Any]) -> bytes:
    return to_json(record) + b"\n"

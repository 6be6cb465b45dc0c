"""A tenant as JSON Lines: from one snapshot, and a piece at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db import connection, transaction
from django.http import StreamingHttpResponse
from django.utils import timezone
from django_tenants.utils import tenant_context
from pydantic_core import to_json

from audit import services as audit
from core.actor import Actor
from core.errors import NotFound
from core.tenancy import current_tenant
from core.users import User
from governance.users import is_known, portable_id
from lifecycle.erasure import registry
from lifecycle.erasure.replay import wait_for_erasures
from lifecycle.porting import format
from lifecycle.porting.entity_names import namer
from lifecycle.porting.kinds import kinds
from memory.models import Recall
from tenants.models import Tenant

_PIECE_BYTES = 128 * 1024
# A reader that stalls would keep PostgreSQL from vacuuming, for every tenant.
_SNAPSHOT = """
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET LOCAL idle_in_transaction_session_timeout = '5min'
"""
_OVERTAKEN = {"record": "abort", "reason": "Something was erased meanwhile. Export again."}


def export_response(*, actor: Actor) -> StreamingHttpResponse:
    disposition = {"Content-Disposition": 'attachment; filename="export.jsonl"'}
    return StreamingHttpResponse(export(actor=actor), format.MEDIA_TYPE, headers=disposition)


def export(*, actor: Actor) -> Iterator[bytes]:
    """All of the tenant or, for a request that names an end user, all that is theirs.

    One thread must read it all, and close it: the snapshot is that thread's transaction.
    """
    actor.require_tenant_admin(even_for_a_user=True)
    if actor.user is not None and not is_known(actor.user):
        raise NotFound("No such user.")
    what = ("user", actor.user_key) if actor.user else ("tenant", actor.tenant_id)
    with transaction.atomic():
        audit.record(actor, "export", *what, version=format.VERSION)
    return _pieces(current_tenant(), actor.user)


def _pieces(tenant: Tenant, user: User | None) -> Iterator[bytes]:
    erasures = registry.length(tenant.schema_name)
    with tenant_context(tenant):
        # Or the snapshot could lack an erasure that has been counted already.
        wait_for_erasures()
    with tenant_context(tenant), transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute(_SNAPSHOT)
        piece = bytearray()
        for record in _records(tenant, user):
            piece += _line(record)
            if len(piece) >= _PIECE_BYTES or record["record"] == "end":
                # The snapshot still holds what has been erased since.
                if registry.length(tenant.schema_name) != erasures:
                    yield _line(_OVERTAKEN)
                    return
                yield bytes(piece)
                piece.clear()


def _records(tenant: Tenant, user: User | None) -> Iterator[dict[str, Any]]:
    yield {
        "record": "header",
        "format": format.NAME,
        "version": format.VERSION,
        "tenant_id": tenant.slug,
        "exported_at": timezone.now(),
        "settings": {} if user else tenant.settings,
    } | ({"user_id": portable_id(user.key)} if user else {})
    counts, named = Counter[str](), namer()
    for name, kind in kinds().items():
        for record in kind().exported(named, user):
            counts[name] += 1
            yield record
    if user is not None:
        asked = Recall.objects.filter(user_key=user.key).exclude(query=None).order_by("id")
        for query in asked.values("query", "agent_id", "created_at").iterator():
            counts["query"] += 1
            yield {"record": "query", **query}
    yield {"record": "end", "counts": counts}


def _line(record: dict[str, Any]) -> bytes:
    return to_json(record) + b"\n"

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.db import connection, transaction
from django.db.transaction import TransactionManagementError
from django.utils import timezone
from pydantic_core import to_json

from audit import checkpoints
from audit.checkpoints import Checkpoint
from audit.models import GENESIS, Entry
from core.actor import Actor
from core.locks import Lock
from core.sql import sql
from core.tenancy import current_tenant

logger = logging.getLogger(__name__)

_NOT_CHANGES = {"enter", "export", "read", "refuse", "reveal"}
_LOCK_AND_READ_HEAD = sql(
    "{lock}; SELECT seq, hash FROM audit_entry ORDER BY seq DESC LIMIT 1",
    lock=Lock.of_table("audit_entry").statement(),
)

LISTENERS: list[Callable[[Sequence[Entry]], None]] = []
"""Each hears of new entries in their transaction, so never of a change that is not made."""


@dataclass(frozen=True, slots=True)
class Event:
    action: str
    resource_type: str
    resource_id: object
    detail: dict[str, Any] = field(default_factory=dict)


def record(
    actor: Actor, action: str, resource_type: str, resource_id: object, /, **detail: Any
) -> None:
    record_all(actor, [Event(action, resource_type, resource_id, detail)])


def record_all(actor: Actor, events: Sequence[Event]) -> None:
    """Appends to the current tenant's chain.

    Call it last in a transaction: the tenant's other writers wait from here until the commit.
    """
    if not connection.in_atomic_block:
        raise TransactionManagementError("An audit entry must commit with the change it records.")
    if not events:
        return
    # Every change comes through here, whichever door it took.
    if any(event.action not in _NOT_CHANGES for event in events):
        actor.require_writable()
    seq, previous = next(iter(_LOCK_AND_READ_HEAD.rows()), None) or (0, GENESIS)

    schema = current_tenant().schema_name
    is_sound = _agrees_with_checkpoint(schema, Checkpoint(seq, previous))
    now = timezone.now()
    entries = []
    for offset, event in enumerate(events, start=1):
        entry = Entry(
            seq=seq + offset,
            created_at=now,
            action=event.action,
            resource_type=event.resource_type,
            resource_id=None if event.resource_id is None else str(event.resource_id),
            detail=json.loads(to_json(event.detail), parse_float=_as_jsonb_keeps_it),
            credential=actor.credential,
            key_id=actor.key_id,
            agent_id=actor.agent_id,
            person=actor.person,
            request_id=actor.request_id,
            prev_hash=previous,
        )
        entry.hash = previous = entry.computed_hash()
        entries.append(entry)
    Entry.objects.bulk_create(entries)
    for hear in LISTENERS:
        hear(entries)
    # A checkpoint that the chain contradicts is the evidence, and is never moved on.
    if is_sound:
        head = Checkpoint(entries[-1].seq, previous)
        transaction.on_commit(lambda: checkpoints.advance(schema, head), robust=True)


def _as_jsonb_keeps_it(number: str) -> float:
    """The hash must cover what is read back, and jsonb has no exponent and no negative zero."""
    exact = Decimal(number)
    return float(exact) + 0.0 if "." in f"{exact:f}" else int(exact)


def _agrees_with_checkpoint(schema: str, head: Checkpoint) -> bool:
    try:
        checkpoint = checkpoints.read(schema)
    except (checkpoints.Forged, OSError) as error:
        logger.error("The audit checkpoint of %s is unusable: %r", schema, error)
        return False
    return (
        checkpoint is None
        or checkpoint == head
        or Entry.objects.filter(seq=checkpoint.seq, hash=checkpoint.hash).exists()
    )

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from core import jobs
from core.actor import Actor
from core.tenancy import current_tenant
from lifecycle.retention.rules import expire_batch
from memory.writing import idempotency
from memory.writing.revising import EXPIRE_JOB, EXPIRY
from tenants.holds import is_on_hold

_HOLD_CHECKED_AFTER = timedelta(hours=1)


@jobs.handler(EXPIRE_JOB)
def expire(*, actor: Actor, ids: list[str] | None = None) -> None:
    """Reads hide a memory from the moment it expires. This makes the record agree."""
    expire_batch(actor, EXPIRE_JOB, Q(expires_at__lte=timezone.now()), EXPIRY, ids)


@jobs.handler(idempotency.PURGE_JOB)
def purge_stored_replies(*, actor: Actor) -> None:
    if is_on_hold(current_tenant()):
        later = timezone.now() + _HOLD_CHECKED_AFTER
        jobs.enqueue(idempotency.PURGE_JOB, run_after=later, once="after the hold")
    else:
        idempotency.purge()

"""The end of a deleted tenant's grace period: its schema is dropped, and it stays gone."""

from django.db import OperationalError, connection, transaction
from django.utils import timezone

from audit import checkpoints
from core import jobs, maintenance, touches
from core.actor import Actor
from core.tenancy import current_tenant
from governance import vault
from lifecycle.erasure import registry
from tenants.deletion import DROP_JOB, schedule_drop
from tenants.models import Tenant

_HOLD_SECONDS = 3600


@jobs.handler(DROP_JOB)
def drop_when_due(*, actor: Actor) -> None:
    tenant = Tenant.objects.select_for_update(no_key=True).get(pk=current_tenant().pk)
    if tenant.delete_after is None or tenant.delete_after > timezone.now():
        schedule_drop(tenant, tenant.delete_after)
        return
    if tenant.legal_hold is not None:
        raise jobs.Postpone("The tenant is under a legal hold.", seconds=_HOLD_SECONDS)
    if not maintenance.try_alone():
        raise jobs.Postpone("A backup, restore, compaction or rebuild is running.")
    maintenance.give_way()
    try:
        drop(tenant)
    except OperationalError:
        raise jobs.Postpone("The tenant's tables are in use.") from None


@transaction.atomic
def drop(tenant: Tenant) -> None:
    try:
        head = checkpoints.read(tenant.schema_name)
    except checkpoints.Forged:
        head = None
    # The tenant's log goes with it, so the registry is where the drop is recorded.
    record = {
        "tenant_id": tenant.slug,
        "dropped_at": timezone.now().isoformat(),
        "audit_head": head and head._asdict(),
    }
    # A compaction that was killed may have left a copy of one of its tables.
    side = connection.ops.quote_name(maintenance.SIDE_PREFIX + tenant.schema_name)
    maintenance.execute(f"DROP SCHEMA IF EXISTS {side} CASCADE")
    tenant.delete()
    touches.note_everything(tenant.schema_name)
    # Before the commit: a drop that a crash cuts short is finished at the next start.
    registry.mark_dropped(tenant.schema_name, record)
    vault.destroy_all(tenant.schema_name)

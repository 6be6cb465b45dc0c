"""Puts a staged schema in a tenant's place. Requests see the old or the new, erasures applied."""

import time
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from django.db import OperationalError, transaction
from django.db.models import Max
from django.utils import timezone
from django_tenants.utils import schema_context, tenant_context
from psycopg.errors import DeadlockDetected, LockNotAvailable

from audit import checkpoints
from audit import services as audit
from audit.checkpoints import Checkpoint
from audit.models import Entry
from core import jobs, maintenance, touches
from core.actor import Actor
from core.maintenance import execute
from governance import deleted_agents
from governance.models import Agent
from knowledge.facts import earlier_guesses
from lifecycle.erasure.replay import catch_up
from lifecycle.recovery import progress, restore_checks, schemas
from lifecycle.recovery.archive import Backup, SavedTenant
from lifecycle.recovery.schemas import quoted
from lifecycle.recovery.shared_rows import TenantRows
from memory.indexing import choice
from memory.jobs import illegible_vectors
from memory.models import Memory
from tenants import deletion
from tenants.models import Tenant, VectorSpace

_RIGHTS = ["trust_level", "fleet_id", "reads_all_users", "reveals"]
_PAUSE_SECONDS = 0.5
_KEEP_LATER_ENTRIES = """
    INSERT INTO {new}
    SELECT entry.* FROM {old} old, jsonb_populate_record(NULL::{new}, to_jsonb(old)) entry
    WHERE old.seq > {seq}
"""


@dataclass(frozen=True)
class Staged:
    saved: SavedTenant
    schema: str
    space: VectorSpace


@dataclass
class Restored:
    tenant_id: str
    memories: int = 0
    erasures: int = 0
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Swap:
    actor: Actor
    backup: Backup
    consent: restore_checks.Consent
    with_members: bool
    """Whether a tenant that exists gets its people back too, since the server had none."""

    def make(self, staged: Staged) -> Restored:
        has_waited = False
        while True:
            try:
                return self._try(staged)
            except OperationalError as error:
                if not isinstance(error.__cause__, LockNotAvailable | DeadlockDetected):
                    raise
            if not has_waited:
                progress.say(f"Waiting for the requests of tenant {staged.saved.tenant_id} ...")
            has_waited = True
            time.sleep(_PAUSE_SECONDS)

    @transaction.atomic
    def _try(self, staged: Staged) -> Restored:
        saved, rows = staged.saved, TenantRows(self.backup, staged.saved)
        outcome = Restored(saved.tenant_id)
        maintenance.give_way()
        # No erasure is under way once this is held, and no hold can be placed.
        locked = Tenant.objects.select_for_update(no_key=True)
        live = locked.filter(schema_name=saved.schema_name).first()
        restore_checks.require_room(saved, self.consent)
        _take_the_place_of(saved.schema_name, staged.schema)

        tenant = live or rows.add_tenant(staged.space)
        tenant.settings, tenant.vector_space = rows.tenant().settings, staged.space
        tenant.save(update_fields=["settings", "vector_space"])
        rows.replace_jobs(tenant)
        if live is None or self.with_members:
            rows.add_members(tenant)

        actor = replace(self.actor, tenant_id=tenant.slug)
        with tenant_context(tenant):
            if live is None:
                outcome.warnings += _settle_in(tenant)
            self._record(actor, tenant, outcome)
            outcome.erasures = catch_up(actor)
            earlier_guesses.enqueue()
            choice.resume_after_restore()
            if illegible_vectors.MIGRATION not in saved.migrations:
                jobs.enqueue(illegible_vectors.JOB)
            outcome.memories = Memory.objects.filter(parent=None, deleted_at=None).count()
            head = Checkpoint(*Entry.objects.values_list("seq", "hash").latest("seq"))
        transaction.on_commit(lambda: checkpoints.reset(saved.schema_name, head))
        return outcome

    def _record(self, actor: Actor, tenant: Tenant, outcome: Restored) -> None:
        manifest = self.backup.manifest
        detail: dict[str, Any] = {
            "as_of": manifest.created_at,
            "without_registry": self.consent.without_registry,
            "without_secret_key": not self.backup.has_our_key,
        }
        try:
            known = checkpoints.read(tenant.schema_name)
        except checkpoints.Forged:
            known, detail["lost_head"] = None, "unreadable"
        if known and not Entry.objects.filter(seq=known.seq, hash=known.hash).exists():
            detail["lost_head"] = known._asdict()
            outcome.warnings.append(
                f"Its audit log had reached entry {known.seq}. The later entries are lost, "
                "and the log says so."
            )
        audit.record(actor, "restore", "backup", manifest.id, **detail)


def _take_the_place_of(old: str, new: str) -> None:
    if tables := schemas.tables(old):
        # In the order in which writers take them.
        first, last = Memory._meta.db_table, Entry._meta.db_table
        ordered = sorted(tables, key=lambda table: (table != first, table == last))
        execute(f"LOCK {', '.join(quoted(old, table) for table in ordered)}")
    if Entry._meta.db_table in tables:
        _keep_deletions(old, new)
    if Agent._meta.db_table in tables:
        _keep_rights(old, new)
    if Entry._meta.db_table in tables:
        _keep_the_log(old, new)
    execute(f"DROP SCHEMA IF EXISTS {quoted(old)} CASCADE")
    execute(f"ALTER SCHEMA {quoted(new)} RENAME TO {quoted(old)}")
    touches.note_everything(old)


def _keep_deletions(old: str, new: str) -> None:
    """An agent that was deleted stays so, or a new one of its name would get what it left."""
    with schema_context(new):
        known = Entry.objects.aggregate(seq=Max("seq", default=0))["seq"]
    with schema_context(old):
        deletions = Entry.objects.filter(action="delete", resource_type="agent", seq__gt=known)
        names = set(deletions.values_list("resource_id", flat=True))
    with schema_context(new):
        for name in sorted(filter(None, names)):
            deleted_agents.remove(name)


def _keep_rights(old: str, new: str) -> None:
    """An agent that was demoted stays so, and the key of one that is new goes on working."""
    with schema_context(old):
        agents = [Agent(**row) for row in Agent.objects.values("id", "agent_id", *_RIGHTS)]
    with schema_context(new):
        Agent.objects.bulk_create(
            agents, update_conflicts=True, update_fields=_RIGHTS, unique_fields=["agent_id"]
        )


def _keep_the_log(old: str, new: str) -> None:
    """What happened after the backup still happened. It is kept if it continues the same chain."""
    with schema_context(new):
        head = Entry.objects.values("seq", "hash").order_by("seq").last()
    with schema_context(old):
        if head is None or Entry.objects.filter(**head).exists():
            table = Entry._meta.db_table
            names = {"old": quoted(old, table), "new": quoted(new, table)}
            execute(_KEEP_LATER_ENTRIES.format(**names, seq=head["seq"] if head else 0))


def _settle_in(tenant: Tenant) -> list[str]:
    """For a tenant that this database knew nothing of."""
    warnings = [
        "Its keys, people and legal hold are as at the backup. Repeat any revocation or hold since."
    ]
    if tenant.delete_after is not None:
        # That may have been cancelled since, so it must not take effect unseen.
        when = max(tenant.delete_after, timezone.now() + timedelta(days=deletion.GRACE_DAYS))
        deletion.schedule_drop(tenant, when)
        warnings.append(f"It had been deleted. Its grace period now ends on {when:%Y-%m-%d}.")
    return warnings

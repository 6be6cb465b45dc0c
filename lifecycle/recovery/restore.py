"""Checks a backup, loads every tenant aside, and only then lets each take its place."""

from collections.abc import Callable
from pathlib import Path

from django.core.management import call_command
from django.db import connection

from core.actor import Actor
from lifecycle.erasure import registry
from lifecycle.recovery import archive, progress, restore_checks, shared_rows, staged_schema
from lifecycle.recovery.archive import Backup, Manifest, SavedTenant
from lifecycle.recovery.restore_checks import Consent
from lifecycle.recovery.swap import Restored, Staged, Swap
from memory.indexing import switching


def check(*, actor: Actor, path: Path, tenant_id: str | None, consent: Consent) -> Manifest:
    actor.require_operator()
    with archive.reading(path) as backup:
        restore_checks.vet(backup, tenant_id, consent)
        return backup.manifest


def restore(
    *,
    actor: Actor,
    path: Path,
    tenant_id: str | None,
    consent: Consent,
    report: Callable[[Restored], None],
) -> Manifest:
    """Each tenant is reported as it is done, since a later one may still fail."""
    actor.require_operator()
    with archive.reading(path) as backup:
        chosen = restore_checks.vet(backup, tenant_id, consent)
        call_command("migrate_schemas", shared=True, verbosity=0, interactive=False)
        with progress.in_turn(), switching.alone():
            try:
                staged_schema.clear()
                # The wait for this turn may have outlasted a grace period.
                chosen = [saved for saved in chosen if not registry.is_dropped(saved.schema_name)]
                all_staged = [_stage(backup, saved) for saved in chosen]
                has_new_people = tenant_id is None and shared_rows.restore_server(backup)
                swap = Swap(actor, backup, consent, with_members=has_new_people)
                for staged in all_staged:
                    if consent.without_registry:
                        registry.set_damage_aside(staged.saved.schema_name)
                    report(swap.make(staged))
            finally:
                if connection.is_usable():
                    staged_schema.clear()
        return backup.manifest


def _stage(backup: Backup, saved: SavedTenant) -> Staged:
    schema = staged_schema.load(backup, saved)
    progress.say(f"Indexing {saved.tenant_id} ...")
    rows = shared_rows.TenantRows(backup, saved)
    space = rows.space()
    staged_schema.index(schema, rows.space_id(), space)
    return Staged(saved, schema, space)

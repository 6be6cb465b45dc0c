"""Every reason to refuse a restore that can be known before anything is touched."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db.models import Count, Q
from django_tenants.utils import schema_context

from audit.models import Entry
from core.errors import Conflict, NotFound
from lifecycle.erasure import registry
from lifecycle.recovery import progress, schemas
from lifecycle.recovery.archive import Backup, Manifest, SavedTenant
from memory.models import Erasure
from tenants.models import Tenant

_COUNTED = {
    "memories_written": Q(resource_type="memory", action__in=["create", "import"]),
    "memories_edited": Q(resource_type="memory", action__in=["update", "status_update"]),
    "memories_deleted": Q(resource_type="memory", action__in=["delete", "reject", "expire"]),
    "memories_masked_by_a_redaction_run": Q(resource_type="memory", action="redact"),
    "decisions_on_skills": Q(
        resource_type="skill", action__in=["approve", "reject", "quarantine", "delete"]
    ),
    "changes_to_keystones": Q(resource_type="keystone"),
}


@dataclass(frozen=True)
class Consent:
    """What the operator has agreed to lose."""

    replace: bool = False
    without_registry: bool = False
    without_secret_key: bool = False


def vet(backup: Backup, tenant_id: str | None, consent: Consent) -> list[SavedTenant]:
    """The tenants to restore."""
    manifest = backup.manifest
    _require_known_migrations(manifest)
    if not backup.has_our_key and not consent.without_secret_key:
        raise Conflict(
            "The backup was made under another secret key. Copy that server's keys/secret_key "
            "over the one in this data folder. If it is lost, pass --without-secret-key."
        )
    chosen = _chosen(manifest, tenant_id)
    if faults := list(_registry_faults(manifest, chosen)):
        if not consent.without_registry:
            raise Conflict(
                f"{' '.join(faults)} What was erased could come back. Put the newest copy of the "
                f"registry in {settings.ERASURES_DIR}, or pass --without-registry."
            )
        progress.say(f"{' '.join(faults)} What was erased may come back.")
    for saved in chosen:
        for line in _undone_by_restoring(saved, manifest.created_at):
            progress.say(line)
        require_room(saved, consent)
    return chosen


def _undone_by_restoring(saved: SavedTenant, as_of: datetime) -> list[str]:
    """From the audit log, which a database of any version has."""
    if Entry._meta.db_table not in schemas.tables(saved.schema_name):
        return []
    with schema_context(saved.schema_name):
        since = Entry.objects.filter(created_at__gt=as_of).order_by("seq")
        lines = [
            f"the rollback of {entry.detail['agent_id']} at {entry.created_at:%Y-%m-%d %H:%M} UTC"
            for entry in since.filter(action="rollback", resource_type="rollback")
        ]
        changed = since.filter(resource_type="settings").values_list("detail", flat=True)
        lines += [f"the change of the setting {path}" for path in sorted(set().union(*changed))]
        counts = since.aggregate(**{name: Count("seq", filter=q) for name, q in _COUNTED.items()})
    lines += [f"{name.replace('_', ' ')}: {count:,}" for name, count in counts.items() if count]
    heading = f"Restoring tenant {saved.tenant_id} undoes what it has done since the backup:"
    return [heading, *(f"  {line}" for line in lines)] if lines else []


def _require_known_migrations(manifest: Manifest) -> None:
    applied = set(manifest.migrations).union(*(saved.migrations for saved in manifest.tenants))
    if unknown := applied - schemas.known_migrations():
        raise Conflict(
            f"The backup has the migration {min(unknown)}, which this version lacks. "
            f"Restore it with Fleetlore {manifest.version} or later."
        )


def _chosen(manifest: Manifest, tenant_id: str | None) -> list[SavedTenant]:
    named = [saved for saved in manifest.tenants if tenant_id in (None, saved.tenant_id)]
    if tenant_id is not None and not named:
        held = ", ".join(saved.tenant_id for saved in manifest.tenants)
        raise NotFound(f"The backup has no tenant {tenant_id!r}. It has: {held}.")
    gone = [saved for saved in named if registry.is_dropped(saved.schema_name)]
    for saved in gone:
        verdict = f"Tenant {saved.tenant_id} has been deleted since the backup, and stays gone."
        if tenant_id is not None or not manifest.is_whole_server:
            raise Conflict(verdict)
        progress.say(verdict)
    return [saved for saved in named if saved not in gone]


def _registry_faults(manifest: Manifest, chosen: list[SavedTenant]) -> Iterator[str]:
    if registry.identity() is None:
        yield "The erasure registry is missing."
        return
    if registry.identity() != manifest.registry:
        yield "The erasure registry is another server's, or was begun anew since the backup."
        return
    for saved in chosen:
        schema = saved.schema_name
        try:
            known = {entry.id for entry in registry.entries(schema)}
        except registry.Damaged as error:
            yield error.message
            continue
        if saved.registry_head not in (None, *registry.signatures(schema)):
            yield f"The erasure registry of tenant {saved.tenant_id} is older than the backup."
        elif Erasure._meta.db_table in schemas.tables(schema):
            with schema_context(schema):
                is_behind = Erasure.objects.exclude(id__in=known.union(saved.erasures)).exists()
            if is_behind:
                yield f"The erasure registry lacks erasures that tenant {saved.tenant_id} has made."


def require_room(saved: SavedTenant, consent: Consent) -> None:
    name, live = saved.tenant_id, None
    if Tenant._meta.db_table in schemas.tables("public"):
        live = Tenant.objects.filter(slug=name).values("schema_name", "legal_hold").first()
    if live and live["schema_name"] != saved.schema_name:
        raise Conflict(
            f"Another tenant is called {name} here. Restore into an empty database, or first "
            f"delete that one: `fleetlore tenants delete {name} --grace-days 0`."
        )
    if not schemas.tables(saved.schema_name):
        return
    if live and live["legal_hold"] is not None:
        raise Conflict(
            f"Tenant {name} is under a legal hold, and a restore would destroy what it has stored "
            "since. Release the hold, or restore into another database.",
            code="LEGAL_HOLD",
        )
    if not consent.replace:
        raise Conflict(
            f"Tenant {name} exists. To give up what it has stored since the backup, pass --replace."
        )

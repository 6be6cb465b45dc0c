"""Finds where the database disagrees with itself or with the data folder. It changes nothing."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.db.models import Exists, Q
from django_tenants.utils import tenant_context

from audit import checkpoints
from audit.models import Entry
from audit.verification import verify_chain
from core import setbacks
from core.actor import Actor, Credential
from core.models import Job
from governance import vault
from lifecycle.erasure import registry
from lifecycle.erasure.replay import wait_for_erasures
from lifecycle.recovery import indexes, keyword_index, schemas, staged_schema
from memory.indexing import spaces, vectors
from memory.masked.finding import vaulted
from memory.models import Erasure, Memory, Source
from tenants.deletion import DROP_JOB
from tenants.models import Tenant

_RESTART = "Restart the server, which puts that right."


@dataclass(frozen=True)
class Fault:
    subject: str
    message: str
    fix: str


def faults() -> Iterator[Fault]:
    known = schemas.known_migrations()
    if behind := known - schemas.migrations("public"):
        yield Fault("Data", f"The database lacks the migration {min(behind)}.", _RESTART)
        return
    yield from _stray_schemas()
    for tenant in Tenant.objects.order_by("slug"):
        with tenant_context(tenant):
            found = list(_of_tenant(tenant, known))
        yield from (Fault(f"Tenant {tenant}", message, fix) for message, fix in found)


def _stray_schemas() -> Iterator[Fault]:
    present = set(schemas.named("tenant_"))
    for schema in sorted(present - set(Tenant.objects.values_list("schema_name", flat=True))):
        fix = f"Restore its tenant with --replace or, to destroy it, DROP SCHEMA {schema} CASCADE."
        yield Fault(f"Schema {schema}", "It belongs to no tenant.", fix)
    for schema in staged_schema.unfinished():
        fix = "Unless that is still running, run `fleetlore compact`, which removes it."
        yield Fault(
            f"Schema {schema}", "It is from a restore or compaction that has not finished.", fix
        )


def _of_tenant(tenant: Tenant, known: set[str]) -> Iterator[tuple[str, str]]:
    restore = f"Run `fleetlore restore BACKUP --tenant {tenant} --replace`."
    if registry.is_dropped(tenant.schema_name):
        yield "It was deleted for good, yet it is in the database.", _RESTART
    elif not (tables := schemas.tables(tenant.schema_name)):
        yield "Its schema is missing.", restore
    elif behind := known - schemas.migrations(tenant.schema_name):
        yield f"It lacks the migration {min(behind)}.", _RESTART
    elif lost := list(_lacking(tables)):
        yield f"These tables or columns are missing: {', '.join(lost)}.", restore
    else:
        yield from _erasures(tenant)
        yield from _vault_keys()
        yield from _indexes(tenant)
        yield from _audit_log(tenant)
        drop = Job.objects.filter(tenant=tenant, kind=DROP_JOB, failed_at=None)
        if tenant.delete_after is not None and not drop.exists():
            fix = f"Run `fleetlore tenants delete {tenant}` again."
            yield "It has been deleted, but no job will drop it.", fix


def _lacking(tables: dict[str, list[str]]) -> Iterator[str]:
    for config in map(apps.get_app_config, settings.TENANT_APPS):
        for model in config.get_models(include_auto_created=True):
            if (table := model._meta.db_table) not in tables:
                yield table
                continue
            columns = (field.column for field in model._meta.concrete_fields)
            yield from (f"{table}.{column}" for column in columns if column not in tables[table])


def _owed_to_the_registry() -> set[UUID]:
    """Not the erasures from before a loss of it that has been accepted. Ids sort by time."""
    accepted = Entry.objects.filter(action="restore", detail__without_registry=True)
    starts = list(accepted.values_list("id", flat=True))
    with suppress(ValueError):
        starts.append(UUID(registry.identity() or ""))
    since = max(starts, default=UUID(int=0))
    return set(Erasure.objects.filter(id__gt=since).values_list("id", flat=True))


def _erasures(tenant: Tenant) -> Iterator[tuple[str, str]]:
    put_back = f"Put the newest sound copy of the registry in {settings.ERASURES_DIR}."
    made_before = _owed_to_the_registry()
    try:
        registered = {entry.id for entry in registry.entries(tenant.schema_name)}
    except registry.Damaged as error:
        yield error.message, put_back
        return
    wait_for_erasures()
    if unapplied := registered - set(Erasure.objects.values_list("id", flat=True)):
        yield f"Erasures in the registry that are not applied: {len(unapplied)}.", _RESTART
    if unregistered := made_before - registered:
        message = (
            f"Erasures that the registry lacks, and a restore could undo: {len(unregistered)}."
        )
        yield message, put_back


def _vault_keys() -> Iterator[tuple[str, str]]:
    tables: list[Any] = [Memory, Source]
    needed = {id for t in tables for id in t.objects.filter(vaulted()).values_list("id", flat=True)}
    if lacking := needed - vault.holders():
        message = f"Memories and turns whose vaulted values have no key: {len(lacking):,}."
        yield message, f"Put the vault's mirror back in {settings.VAULT_DIR}."


def _indexes(tenant: Tenant) -> Iterator[tuple[str, str]]:
    fix = f"Run `fleetlore rebuild --tenant {tenant}`."
    owed = Job.objects.filter(tenant=tenant, kind=vectors.EMBED_JOB, failed_at=None)
    # A rebuild would not help those that the embedder refuses. If deleted, they have no job.
    refused = setbacks.stuck().filter(kind=vectors.EMBED_JOB).values_list("stuck_on", flat=True)
    named = [id for ids in refused for id in ids]
    explained = Exists(owed) | Q(id__in=named) | Q(parent__in=named) | Q(deleted_at__isnull=False)
    missing = vectors.missing(spaces.current_id()).exclude(explained, embedding_pending=True)
    found = keyword_index.compare()
    found |= {"missing vectors": missing.count(), "stray vectors": indexes.stray_vectors().count()}
    if wrong := [f"{what}: {count:,}" for what, count in found.items() if count]:
        yield f"Its search index has drifted ({', '.join(wrong)}).", fix
    if broken := indexes.out_of_order():
        yield f"These indexes are missing or unfinished: {', '.join(broken)}.", fix


def _audit_log(tenant: Tenant) -> Iterator[tuple[str, str]]:
    actor = Actor(Credential.SYSTEM, tenant.slug)
    if broken := verify_chain(actor=actor, after_seq=0, limit=sys.maxsize).first_broken:
        fix = (
            "Find out who changed the database. If you put it back in time by other means, "
            f"move {checkpoints.path(tenant.schema_name)} away."
        )
        yield f"Its audit log is broken at entry {broken.seq} ({broken.reason}).", fix

"""The public schema's rows. They are merged into a live server's, so they go by today's models.

A column that a backup lacks takes its default, and one that has since been removed is left out.
"""

from collections.abc import Collection, Iterator
from typing import Any, TypeVar

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.db import transaction
from django.db.models import AutoField, Model
from django.utils import timezone

from core.models import Job
from core.sql import Sql, sql
from inference.embedding.survey import Survey
from lifecycle.recovery.archive import Backup, SavedTenant, Writer
from memory.indexing import choice, spaces, switching
from tenants.deletion import DROP_JOB
from tenants.models import ApiKey, KeyKind, MeteredDay, Plan, ServerEvent, Tenant, VectorSpace
from tenants.people.models import Membership, Person

M = TypeVar("M", bound=Model)

_PEOPLE: list[type[Model]] = [Person, EmailAddress, Authenticator, SocialAccount, ServerEvent]

OF_THE_SERVER: dict[type[Model], str] = dict.fromkeys([Plan, *_PEOPLE], "true")
OF_THE_SERVER[ApiKey] = "tenant_id IS NULL"
OF_A_TENANT: dict[type[Model], str] = {
    Tenant: "id = {tenant}",
    Plan: "name = (SELECT plan_id FROM tenants_tenant WHERE id = {tenant})",
    VectorSpace: "id = (SELECT vector_space_id FROM tenants_tenant WHERE id = {tenant})",
    **dict.fromkeys([ApiKey, Membership, MeteredDay, Job], "tenant_id = {tenant}"),
}


def save_server(writer: Writer, present: Collection[str]) -> None:
    for model, chosen in OF_THE_SERVER.items():
        if (table := model._meta.db_table) in present:
            writer.add(_server_member(table), _lines(table, sql(chosen)))


def save_tenant(writer: Writer, present: Collection[str], saved: SavedTenant, pk: int) -> None:
    for model, chosen in OF_A_TENANT.items():
        if (table := model._meta.db_table) in present:
            writer.add(saved.shared_member(table), _lines(table, sql(chosen, tenant=pk)))


def _server_member(table: str) -> str:
    return f"server/{table}.jsonl"


def _lines(table: str, chosen: Sql) -> Iterator[bytes]:
    query = sql(f"SELECT to_jsonb(t)::text FROM public.{table} t WHERE {{chosen}}", chosen=chosen)
    return (f"{row}\n".encode() for (row,) in query.rows())


def _instances(model: type[M], rows: list[dict[str, Any]], **changes: Any) -> list[M]:
    """Serial numbers are given anew, since this database may have used them for other rows."""
    fields = [field for field in model._meta.concrete_fields if not isinstance(field, AutoField)]
    return [
        model(
            **{f.attname: f.to_python(row[f.column]) for f in fields if f.column in row} | changes
        )
        for row in rows
    ]


@transaction.atomic
def restore_server(backup: Backup) -> bool:
    """Only what the server has none of, so that nobody gets access back. True if people came."""

    def saved(model: type[M]) -> list[M]:
        return _instances(model, backup.rows(_server_member(model._meta.db_table)))

    Plan.objects.bulk_create(saved(Plan), ignore_conflicts=True)
    if not ApiKey.objects.filter(kind=KeyKind.OPERATOR).exists():
        ApiKey.objects.bulk_create(saved(ApiKey))
    if Person.objects.exists():
        return False
    for model in _PEOPLE:
        model._default_manager.bulk_create(saved(model), ignore_conflicts=model is ServerEvent)
    return True


class TenantRows:
    """One tenant's, as a backup has them."""

    def __init__(self, backup: Backup, saved: SavedTenant) -> None:
        self._backup, self._saved = backup, saved

    def of(self, model: type[M], **changes: Any) -> list[M]:
        return _instances(model, self._rows(model), **changes)

    def _rows(self, model: type[Model]) -> list[dict[str, Any]]:
        return self._backup.rows(self._saved.shared_member(model._meta.db_table))

    def tenant(self) -> Tenant:
        return self.of(Tenant)[0]

    def space_id(self) -> int:
        """The number that the backup's vectors carry."""
        return int(self._rows(VectorSpace)[0]["id"])

    def space(self) -> VectorSpace:
        """This server's space for the model that made the vectors. It is added if there is none."""
        (saved,) = self.of(VectorSpace)
        live = list(VectorSpace.objects.order_by("-is_default", "id"))
        if saved.survey is None:
            fitting = live
        else:
            made_by = spaces.embedder_of(saved), Survey.model_validate(saved.survey)
            fitting = [row for row in live if row.survey and switching.is_space_of(row, *made_by)]
        if fitting:
            return fitting[0]
        is_own = choice.wants_multilingual(self.tenant()) and not saved.is_default
        saved.is_default = not is_own and not any(row.is_default for row in live)
        saved.save()
        return saved

    def add_tenant(self, space: VectorSpace) -> Tenant:
        Plan.objects.bulk_create(self.of(Plan), ignore_conflicts=True)
        (tenant,) = self.of(Tenant, vector_space_id=space.id)
        tenant.save()
        ApiKey.objects.bulk_create(self.of(ApiKey, tenant_id=tenant.pk))
        # A backup has no OAuth tokens, and their clients must ask a person again.
        grants = tenant.keys.filter(revoked_at=None).exclude(oauth_client_id=None)
        grants.update(revoked_at=timezone.now())
        MeteredDay.objects.bulk_create(self.of(MeteredDay, tenant_id=tenant.pk))
        return tenant

    def add_members(self, tenant: Tenant) -> None:
        members = self.of(Membership, tenant_id=tenant.pk)
        known = Person.objects.in_bulk([member.person_id for member in members])
        Membership.objects.bulk_create(member for member in members if member.person_id in known)

    def replace_jobs(self, tenant: Tenant) -> None:
        """The work owed is that of the data, and so goes back with it. A deletion does not."""
        Job.objects.filter(tenant=tenant).exclude(kind=DROP_JOB).delete()
        owed = [job for job in self.of(Job, tenant_id=tenant.pk) if job.kind != DROP_JOB]
        Job.objects.bulk_create(owed, batch_size=1000, ignore_conflicts=True)

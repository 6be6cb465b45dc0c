from collections.abc import Iterator
from typing import Annotated
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from audit.models import Entry
from core.actor import Actor
from core.schema import Label, Moment, Name, TenantInput

_LOOKUPS = {"since": "created_at__gte", "until": "created_at__lt", "before_seq": "seq__lt"}


class AuditFilter(TenantInput):
    since: Moment | None = None
    until: Moment | None = None
    agent_id: Name | None = None
    person: Label | None = None
    action: Label | None = None
    resource_type: Label | None = None
    resource_id: Label | None = None
    key_id: UUID | None = None
    request_id: Label | None = None
    before_seq: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    """To page back, give the `seq` of the last entry that you have."""


def audit_entries(*, actor: Actor, filters: AuditFilter) -> QuerySet[Entry]:
    # The log names private memories, so no agent may read it, whatever its trust.
    actor.require_tenant_admin()
    given = filters.model_dump(
        include=AuditFilter.model_fields.keys() - {"tenant_id"}, exclude_none=True
    )
    return Entry.objects.filter(**{_LOOKUPS.get(name, name): given[name] for name in given})


def in_order(entries: QuerySet[Entry]) -> Iterator[Entry]:
    """Oldest first, in constant memory, and with no transaction held open between pages."""
    after = 0
    while page := list(entries.filter(seq__gt=after).order_by("seq")[:2000]):
        yield from page
        after = page[-1].seq

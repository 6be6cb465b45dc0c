from collections.abc import Iterable, Iterator
from typing import Annotated, Any
from uuid import UUID

from django.db.models import CharField, Q, QuerySet
from django.db.models.functions import Cast
from pydantic import Field

from audit.models import Entry
from core.actor import Actor
from core.schema import Label, Moment, Name, TenantInput

_LOOKUPS = {"since": "created_at__gte", "until": "created_at__lt", "before_seq": "seq__lt"}

NAMED: dict[str, QuerySet[Any]] = {}
"""By resource type, rows with an `id` and a `doc_id`. No erasure could take a name out of the log,
so it holds the id, and the name is looked up for as long as it exists."""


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
    about = Q()
    if resource_id := given.pop("resource_id", None):
        named = (row.id for rows in NAMED.values() for row in rows.filter(doc_id=resource_id))
        about = Q(resource_id__in=[resource_id, *map(str, named)])
    return Entry.objects.filter(about, **{_LOOKUPS.get(name, name): given[name] for name in given})


def with_names(entries: Iterable[Entry]) -> list[Entry]:
    """For showing them. Their hashes are of the ids."""
    shown = list(entries)
    for kind, rows in NAMED.items():
        if about := [entry for entry in shown if entry.resource_type == kind]:
            ids = rows.annotate(key=Cast("id", CharField()))
            wanted = ids.filter(key__in=[entry.resource_id for entry in about])
            names = dict(wanted.values_list("key", "doc_id"))
            for entry in about:
                entry.resource_id = names.get(entry.resource_id, entry.resource_id)
    return shown


def in_order(entries: QuerySet[Entry]) -> Iterator[Entry]:
    """Oldest first, in constant memory, and with no transaction held open between pages."""
    after = 0
    while page := list(entries.filter(seq__gt=after).order_by("seq")[:2000]):
        yield from page
        after = page[-1].seq

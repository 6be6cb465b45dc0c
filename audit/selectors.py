from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db.models import CharField, Q, QuerySet
from django.db.models.functions import Cast, Right
from django.db.models.lookups import Exact
from pydantic import Field

from audit.models import SHORT_ID, Entry
from core.actor import Actor
from core.schema import Label, Moment, Name, TenantInput
from core.sql import Sql, sql

_LOOKUPS = {"since": "created_at__gte", "until": "created_at__lt", "before_seq": "seq__lt"}

_EACH_VALUE = """
    WITH RECURSIVE found(value) AS (
        SELECT min({column}) FROM audit_entry
        UNION ALL
        SELECT (SELECT min({column}) FROM audit_entry WHERE {column} > found.value)
        FROM found WHERE found.value IS NOT NULL
    )
    SELECT value FROM found WHERE value IS NOT NULL
"""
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

    def condition(self, name: str, value: Any) -> Q:
        if name != "resource_id":
            return Q(**{_LOOKUPS.get(name, name): value})
        named = (row.id for rows in NAMED.values() for row in rows.filter(doc_id=value))
        return Q(resource_id__in=[value, *map(str, named)])


class TypedFilter(AuditFilter):
    """As a person types it: an id may be a short one, and an address a part of one."""

    def condition(self, name: str, value: Any) -> Q:
        if name == "person":
            return Q(person__in=_addresses_with(value, values_of("person")))
        exact = super().condition(name, value)
        if name != "resource_id":
            return exact
        members = Entry.objects.filter(resource_type="member").values_list("resource_id", flat=True)
        near = Q(resource_id__in=_addresses_with(value, filter(None, members.distinct())))
        if len(value) >= SHORT_ID:
            short = Exact(Right("resource_id", SHORT_ID), value[-SHORT_ID:].lower())
            near |= Q(short, resource_id__iendswith=value)
        return exact | near


def _addresses_with(part: str, addresses: Iterable[str]) -> list[str]:
    """A whole address means that one alone, though it may be a part of another."""
    found = [each for each in addresses if part.casefold() in each.casefold()]
    return [each for each in found if len(each) == len(part)] or found


def values_of(column: Literal["action", "resource_type", "person"]) -> list[str]:
    """Those that the log has. It takes one step of an index for each, however long the log is."""
    return [value for (value,) in sql(_EACH_VALUE, column=Sql(column)).rows()]


def audit_entries(*, actor: Actor, filters: AuditFilter) -> QuerySet[Entry]:
    # The log names private memories, so no agent may read it, whatever its trust.
    actor.require_tenant_admin()
    given = filters.model_dump(
        include=AuditFilter.model_fields.keys() - {"tenant_id"}, exclude_none=True
    )
    return Entry.objects.filter(*(filters.condition(*each) for each in given.items()))


def with_names(entries: Iterable[Entry]) -> list[Entry]:
    """For showing them. Their hashes are of the ids."""
    shown = list(entries)
    for kind, rows in NAMED.items():
        about = [entry for entry in shown if entry.resource_type == kind]
        keyed = rows.annotate(key=Cast("id", CharField()))
        wanted = keyed.filter(key__in=[entry.resource_id for entry in about])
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

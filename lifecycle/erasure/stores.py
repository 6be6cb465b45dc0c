"""The tables, besides the memories' own, that hold what an erasure may name."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from core.tenancy import current_tenant
from governance.models import Agent, Keystone
from lifecycle.erasure.finder import Finder, texts_in
from memory.mentions.placements import current_id
from memory.models import Description, EntityRelation, Evidence, Link
from memory.writing.revising import Revision
from tenants.models import ApiKey


@dataclass(frozen=True)
class Store:
    """`select` gives the ids of what goes with these memories. `erase` runs before they go."""

    select: Callable[[Finder, Collection[UUID]], set[UUID]]
    erase: Callable[[Revision, Collection[UUID], Collection[UUID]], None]
    previews: Callable[[Collection[UUID]], dict[UUID, str]]
    """What each row says, for a person who decides whether to leave it out."""


STORES: dict[str, Store] = {}
"""By the name under which a preview and a receipt count them. Higher apps add theirs."""


@dataclass(frozen=True)
class Table:
    """A store whose rows nothing else depends on."""

    rows: Callable[[], QuerySet[Any]]
    texts: list[str]
    lookups: Mapping[str, str] = field(default_factory=dict)
    blank: str | None = None
    """The column to empty, if the row itself must stay."""
    by_phrase_only: bool = False

    def select(self, finder: Finder, memories: Collection[UUID]) -> set[UUID]:
        if self.by_phrase_only and finder.named:
            return set()
        if entity_id := finder.named.get("entity_id"):
            finder = replace(finder, named=finder.named | {"entity_id": current_id(entity_id)})
        return finder.rows(self.rows(), self.lookups, self.texts, whose="id")

    def previews(self, ids: Collection[UUID]) -> dict[UUID, str]:
        rows = self.rows().filter(id__in=ids).order_by("pk").values_list("id", *self.texts)
        return {id: ": ".join(texts_in(values)) for id, *values in rows}

    def erase(self, pending: Revision, ids: Collection[UUID], memories: Collection[UUID]) -> None:
        rows = self.rows().filter(id__in=ids)
        if self.blank:
            rows.update(**{self.blank: None})
        else:
            rows.delete()


_BY_AUTHOR = {"agent_id": "agent_id"}
_TABLES = {
    "link_reasons": Table(
        lambda: Link.objects.exclude(reason=None), ["reason"], _BY_AUTHOR, blank="reason"
    ),
    "evidence": Table(Evidence.objects.all, ["quote", "sentence", "said_by"], _BY_AUTHOR),
    "entity_descriptions": Table(
        Description.objects.all,
        ["name", "entity_type", "attributes"],
        _BY_AUTHOR | {"entity_id": "entity_id"},
    ),
    "entity_relations": Table(
        lambda: EntityRelation.objects.filter(content_digest=None), ["relation_type"], _BY_AUTHOR
    ),
    # Every wording of the rule goes, or an earlier one would come into force.
    "keystones": Table(
        Keystone.objects.all, ["doc_id", "title", "content", "author_user_id"], by_phrase_only=True
    ),
    "display_names": Table(
        Agent.objects.all, ["display_name"], blank="display_name", by_phrase_only=True
    ),
    "key_labels": Table(
        lambda: ApiKey.objects.filter(tenant=current_tenant()),
        ["label"],
        blank="label",
        by_phrase_only=True,
    ),
}
STORES |= {
    name: Store(table.select, table.erase, table.previews) for name, table in _TABLES.items()
}

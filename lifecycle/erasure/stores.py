"""The tables that an erasure may name rows of, besides those that go with a memory."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db.models import Model

from audit.models import Effect
from core.declarations import declaration, declared_models, name_in, written_rows
from lifecycle.erasure.finder import Finder, texts_in
from memory.mentions.placements import current_id
from memory.models import Memory, Recall, Source, StoredReply
from memory.writing.revising import Revision
from tenants.settings import unsealed

# `selection.py` and `logs.py` find these.
_FOUND_APART = (Memory, Source, Recall, StoredReply)


class Store:
    """Rows with one `id` go together: of a rule, every wording, or an earlier would hold again."""

    texts_of = staticmethod(texts_in)

    def __init__(self, model: type[Model]) -> None:
        self.model, self.declared = model, declaration(model)
        self.lookups = self.declared.erased_by
        if self.lookups is None:
            self.lookups = {"agent_id": self.declared.author} if self.declared.author else {}

    def select(self, finder: Finder, memories: Collection[UUID]) -> set[UUID]:
        """The ids of what goes, along with these memories."""
        if finder.named and not self.lookups:
            return set()
        if entity_id := finder.named.get("entity_id"):
            finder = replace(finder, named=finder.named | {"entity_id": current_id(entity_id)})
        rows, texts = written_rows(self.model), self.declared.erasable
        return finder.rows(rows, self.lookups or {}, texts, whose="id", texts_of=self.texts_of)

    def previews(self, ids: Collection[UUID]) -> dict[UUID, str]:
        """What each row says, for a person who decides whether to leave it out."""
        rows = written_rows(self.model).filter(id__in=ids).order_by("pk")
        listed = rows.values_list("id", *self.declared.verbatim, *self.declared.masked)
        return {id: ": ".join(self.texts_of(values)) for id, *values in listed}

    def erase(self, pending: Revision, ids: Collection[UUID], memories: Collection[UUID]) -> None:
        """It runs before the memories go."""
        rows = written_rows(self.model).filter(id__in=ids)
        if self.declared.outlives_erasure:
            rows.update(**dict.fromkeys(self.declared.erasable))
        else:
            rows.delete()


class _EarlierSettings(Store):
    @staticmethod
    def texts_of(value: Any) -> Iterator[str]:
        return texts_in([unsealed(each) for each in value if isinstance(each, dict)])


SPECIAL: dict[type[Model], Store] = {Effect: _EarlierSettings(Effect)}
"""Those that need more than their declaration says. Apps add theirs in `apps.py`."""


def stores() -> dict[str, Store]:
    """By the name under which a preview, a receipt and the registry count them."""
    return {
        name_in("erasure", model): SPECIAL.get(model) or Store(model)
        for model in declared_models()
        if (it := declaration(model)).erasable and not it.part_of and model not in _FOUND_APART
    }

"""Skills as the documents of the collection `skills`."""

from collections.abc import Iterable
from typing import Any

from django.db.models import F, Func, JSONField, QuerySet
from django.db.models.functions import JSONObject
from pydantic import TypeAdapter, ValidationError

from core.actor import Actor
from core.errors import Invalid
from governance import access
from memory.documents.collections import Collection
from memory.documents.schemas import Document, Match, Search, Upsert
from skills import selectors
from skills.finding import find_skills
from skills.models import SkillVersion
from skills.proposing import deprecate, propose
from skills.replies import COLLECTION, data_of, document_of
from skills.schemas import SkillData, Slug

_SLUG = TypeAdapter[str](Slug)
_QUERIED = ("name", "description", "source", "status", "content_hash")


class Skills(Collection):
    def rows(self, actor: Actor, action: access.Action) -> QuerySet[Any]:
        columns = JSONObject(**{name: name for name in _QUERIED}, weight="skill__weight")
        body = Func(F("metadata"), columns, function="jsonb_concat", output_field=JSONField())
        return selectors.current(actor, action).alias(doc_id=F("skill__doc_id"), body=body)

    def sizes(self, actor: Actor, fleet_id: str | None) -> dict[str, int]:
        rows = self.rows(actor, access.Action.BROWSE)
        count = (rows.filter(fleet_id=fleet_id) if fleet_id else rows).count()
        return {self.name: count} if count else {}

    def hand_over(self, actor: Actor, through: str, rows: Iterable[SkillVersion]) -> list[Document]:
        return [document_of(version) for version in rows]

    def put(self, actor: Actor, upsert: Upsert) -> Document:
        place = "doc_id"
        try:
            doc_id, place = _SLUG.validate_python(upsert.doc_id), "data"
            data = SkillData.model_validate(upsert.data)
        except ValidationError as error:
            raise Invalid.from_validation(error, "body", place) from None
        audience = {"fleet_id": upsert.fleet_id, "visibility": upsert.visibility}
        return document_of(propose(actor=actor, doc_id=doc_id, data=data, **audience))

    def delete(self, actor: Actor, doc_id: str) -> None:
        version = self.find(actor, doc_id)
        if version is None or not access.allows(actor, access.Action.DELETE, version):
            version = selectors.own_proposal(actor, doc_id)
        deprecate(actor=actor, version=version or self.access(actor, doc_id))

    def search(self, actor: Actor, request: Search) -> list[Match]:
        found = find_skills(actor=actor, request=request)
        return [
            Match(collection=COLLECTION, doc_id=v.skill.doc_id, data=data_of(v), similarity=cosine)
            for v, cosine in found
        ]

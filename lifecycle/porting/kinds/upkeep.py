"""Claims, evidence and rulings. Their keyed digests are made anew from what they stood for."""

from typing import Any

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from core.digests import private_digest
from core.errors import Invalid
from knowledge.facts.claims.statements import slot_of, value_digest
from knowledge.facts.rulings import words_of
from lifecycle.porting import records
from lifecycle.porting.entity_names import Namer
from lifecycle.porting.kinds.base import Kind, Row, masked
from memory.models import Claim, Evidence, Memory, Ruling
from memory.writing.revising import Revision

_MASK = "«"


def _first(rows: QuerySet[Any], column: str) -> Subquery:
    return Subquery(rows.order_by("pk").values(column)[:1])


class Claims(Kind[records.Claim, Claim]):
    name, record, model = "claim", records.Claim, Claim
    key = ("memory_id",)
    refers_to = {"memory_id": "memory", "source_id": "memory"}
    refers_to |= {"same_slot_as": "claim", "same_value_as": "claim"}

    def to_export(self) -> QuerySet[Any]:
        rivals = Claim.objects.filter(slot=OuterRef("slot"), memory__lt=OuterRef("memory"))
        return Claim.objects.annotate(
            source_id=_first(Evidence.objects.filter(claim=OuterRef("pk")), "source"),
            same_slot_as=_first(rivals, "memory"),
            same_value_as=_first(rivals.filter(value_digest=OuterRef("value_digest")), "memory"),
        )

    def describe(self, row: Any, named: Namer) -> Row:
        return {name: getattr(row, name) for name in ("source_id", "same_slot_as", "same_value_as")}

    def build(self, record: records.Claim) -> Claim:
        return self.copy(record, **masked(record, "subject", "qualifiers"))

    def check(self, record: records.Claim, row: Claim) -> None:
        if not (row.memory.predicate and row.memory.object_value and row.memory.ts_valid_start):
            raise Invalid.field("memory_id", "It lacks a predicate, a value or a valid time")

    def store(self, pending: Revision, record: records.Claim, row: Claim) -> None:
        predicate, value = row.memory.predicate or "", row.memory.object_value or ""
        # Two masked words look alike, and may not be.
        row.slot = row.value_digest = private_digest("imported claim", row.memory_id)
        if record.same_slot_as:
            row.slot = Claim.objects.get(pk=record.same_slot_as).slot
        elif record.source_id and _MASK not in f"{row.subject}{predicate}{row.qualifiers}":
            source = Memory.objects.get(id=record.source_id)
            source.user_key = row.memory.user_key
            row.slot = slot_of(row.subject, predicate, row.qualifiers, source)
        if record.same_value_as:
            row.value_digest = Claim.objects.get(pk=record.same_value_as).value_digest
        elif _MASK not in value:
            row.value_digest = value_digest(value)
        row.save(force_insert=True)


class Citations(Kind[records.Evidence, Evidence]):
    name, record, model = "evidence", records.Evidence, Evidence
    columns = {"withdrawn_by": "withdrawn_by_id"}
    refers_to = {"claim_id": "claim", "source_id": "memory", "withdrawn_by": "rollback"}

    def to_export(self) -> QuerySet[Any]:
        return Evidence.objects.annotate(digest_now=F("source__content_digest"))

    def describe(self, row: Any, named: Namer) -> Row:
        return {"source_is_as_cited": row.source_digest == row.digest_now}

    def build(self, record: records.Evidence) -> Evidence:
        return self.copy(record, **masked(record, "quote", "sentence", "said_by"))

    def store(self, pending: Revision, record: records.Evidence, row: Evidence) -> None:
        row.source_digest = row.source.content_digest if record.source_is_as_cited else ""
        row.save(force_insert=True)


class Rulings(Kind[records.Ruling, Ruling]):
    name, record, model = "ruling", records.Ruling, Ruling
    columns = {"upkeep_run_id": "run_id"}
    refers_to = {"memory_id": "memory", "other_id": "memory", "upkeep_run_id": "upkeep_run"}

    def to_export(self) -> QuerySet[Any]:
        digests = {
            name: Coalesce(f"{end}__retouched_from", f"{end}__content_digest")
            for name, end in {"one": "memory", "another": "other"}.items()
        }
        return Ruling.objects.annotate(**digests)

    def describe(self, row: Any, named: Namer) -> Row:
        now = words_of(Memory(content_digest=row.one), Memory(content_digest=row.another))
        return {"both_are_as_judged": row.words == now}

    def build(self, record: records.Ruling) -> Ruling:
        if record.memory_id == record.other_id:
            raise Invalid.field("other_id", "A ruling is on two memories")
        return self.copy(record, **masked(record, "reason"))

    def store(self, pending: Revision, record: records.Ruling, row: Ruling) -> None:
        row.words = words_of(row.memory, row.other) if record.both_are_as_judged else ""
        row.save(force_insert=True)

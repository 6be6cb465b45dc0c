"""Skills, version by version, and what went into each outcome."""

from uuid import UUID

from django.db.models import QuerySet

from audit import services as audit
from core.errors import Conflict, Invalid
from core.schema import validated
from governance.screening import Screen
from lifecycle.porting.entity_names import Namer
from lifecycle.porting.kinds.base import Kind, Row, as_json
from memory.models import Memory
from memory.writing.revising import Revision
from skills import export_records as records
from skills import versions, waiting
from skills.adoption import withdraw_users_words
from skills.models import LIVE, Outcome, Skill, SkillVersion, Status, Use
from skills.schemas import SkillData
from skills.selectors import folder_is_taken


class SkillVersions(Kind[records.SkillVersion, SkillVersion]):
    name, record, model = "skill_version", records.SkillVersion, SkillVersion
    columns = {"rollback_id": "moved_in"}
    order = ("skill", "number")
    # One may hold 8 MiB of files.
    rows_at_once = 2

    def to_export(self) -> QuerySet[SkillVersion]:
        return SkillVersion.objects.select_related("skill").defer("vector", "diff", "scan")

    def describe(self, row: SkillVersion, named: Namer) -> Row:
        return {
            "skill": {name: getattr(row.skill, name) for name in records.Skill.model_fields},
            "source_ids": sorted(row.sources.values_list("pk", flat=True)),
            "outcome_ids": sorted(row.outcomes.values_list("pk", flat=True)),
        }

    def needs(self, record: records.SkillVersion) -> list[tuple[str, UUID]]:
        return [("memory", id) for id in record.source_ids + record.outcome_ids]

    def build(self, record: records.SkillVersion) -> SkillVersion:
        cites = set(validated(SkillData, record.metadata, "metadata").cites)
        screen = Screen("write")
        evidence = as_json(record.forge_evidence)
        fields = self.columns_of(record) | {
            "files": [file.model_dump(exclude_defaults=True) for file in record.files],
            "reason": record.reason and screen.text(record.reason),
            "forge_evidence": screen.fields({"data": evidence})["data"],
        }
        version = versions.prepare(record.skill.doc_id, (), **fields)
        if cites:
            version.scan = versions.scan(version, cited=len(cites), found=len(record.source_ids))
        if version.scan["critical"] and version.status in LIVE:
            version.status = Status.QUARANTINED
        if version.scan["critical"] and version.moved_from in (Status.ACTIVE, Status.STALE):
            # Or undoing a rollback would serve it.
            version.moved_from = Status.QUARANTINED
        return version

    def check(self, record: records.SkillVersion, row: SkillVersion) -> None:
        named = record.skill
        others = Skill.objects.filter(doc_id=named.doc_id).exclude(id=named.id)
        if others.exists() or folder_is_taken(row.skill.folder, named.doc_id):
            raise Conflict("Another skill has this name.", code="DOC_ID_TAKEN")
        _require_outcomes("outcome_ids", record.outcome_ids)

    def store(self, pending: Revision, record: records.SkillVersion, row: SkillVersion) -> None:
        defaults = record.skill.model_dump(include={"weight", "created_at"})
        named = {"id": record.skill.id, "doc_id": record.skill.doc_id, "folder": row.skill.folder}
        row.skill, _ = Skill.objects.get_or_create(**named, defaults=defaults)
        earlier = row.skill.versions.filter(number__lt=row.number).order_by("-number")
        if base := earlier.filter(content_hash=row.target_hash or "").first() or earlier.first():
            row.diff = versions.compare(base, row)
        row.save(force_insert=True)
        row.sources.set(Memory.objects.filter(id__in=record.source_ids))
        row.outcomes.set(Outcome.objects.filter(pk__in=record.outcome_ids))
        withdraw_users_words(SkillVersion.objects.filter(id=row.id))
        waiting.follow(pending, {"skill": {row.id}})

    def event(self, row: SkillVersion) -> audit.Event:
        detail = {"version": row.number, "content_hash": row.content_hash, "status": row.status}
        return audit.Event("import", "skill", row.skill_id, detail)


class Uses(Kind[records.Use, Use]):
    name, record, model = "use", records.Use, Use
    columns = {"skill_version_id": "version_id"}
    key = ("outcome_id", "memory_id", "version_id")
    refers_to = {"outcome_id": "memory", "memory_id": "memory", "skill_version_id": "skill_version"}

    def check(self, record: records.Use, row: Use) -> None:
        _require_outcomes("outcome_id", [record.outcome_id])


def _require_outcomes(field: str, ids: list[UUID]) -> None:
    if Outcome.objects.filter(pk__in=ids).count() < len(set(ids)):
        raise Invalid.field(field, "Names a memory that is no outcome")

"""How an erasure reaches skills."""

from collections.abc import Collection, Iterator
from typing import Any
from uuid import UUID

from core.declarations import declaration
from fleetlore_common.skills.files import files_from_json
from lifecycle.erasure.finder import Finder, texts_in
from lifecycle.erasure.stores import Store
from memory.writing.revising import Revision
from skills.models import Skill, SkillVersion
from skills.policy import schedule_forge
from skills.staleness import go_stale

# `_texts_of` takes the files first.
_TEXTS = [
    "files",
    *(n for n in declaration(SkillVersion).erasable if n != "files"),
    "skill__doc_id",
]


def _resting_on(memories: Collection[UUID]) -> set[UUID]:
    return {
        id
        for evidence in ("sources__id__among", "outcomes__memory__id__among")
        for id in SkillVersion.objects.filter(**{evidence: memories}).values_list("id", flat=True)
    }


def _texts_of(values: list[Any]) -> Iterator[str]:
    """Nothing says how a file that is not UTF-8 was saved, so it is read in each likely way."""
    files, *others = values
    yield from texts_in(others)
    for file in files_from_json(files):
        yield file.path
        encodings = ("utf-8", "cp1252", "utf-16") if file.text is None else ("utf-8",)
        yield from (file.data.decode(encoding, "replace") for encoding in encodings)


class SkillVersions(Store):
    def select(self, finder: Finder, memories: Collection[UUID]) -> set[UUID]:
        """Forge writes in its sources' words, and each later version may carry those on."""
        versions = SkillVersion.objects.all()
        forged = versions.filter(id__in=_resting_on(memories), source="forge")
        named = finder.rows(versions, {"agent_id": "proposed_by"}, _TEXTS, texts_of=_texts_of)
        if "agent_id" in finder.named:
            # A reviewer's edit still holds the agent's words.
            edits = versions.filter(skill__versions__in=named, edited_by__isnull=False)
            named |= set(edits.values_list("id", flat=True)) if finder.phrase is None else set()
        return named | set(
            versions.filter(skill__in=forged.values("skill")).values_list("id", flat=True)
        )

    def previews(self, ids: Collection[UUID]) -> dict[UUID, str]:
        versions = SkillVersion.objects.filter(id__in=ids).select_related("skill")
        return {
            v.id: f"{v}: {v.description}" for v in versions.only("skill", "number", "description")
        }

    def erase(self, pending: Revision, ids: Collection[UUID], memories: Collection[UUID]) -> None:
        citing = _resting_on(memories)
        if not ids and not citing:
            return
        skills = list(Skill.objects.filter(versions__in=ids).distinct())
        SkillVersion.objects.filter(id__in=ids).delete()
        # A difference quotes the version before.
        SkillVersion.objects.filter(skill__in=skills).update(diff="")
        Skill.objects.filter(id__in=[skill.id for skill in skills], versions=None).delete()
        for version in SkillVersion.objects.filter(id__in=citing):
            go_stale(pending, version, "Some of its evidence was erased.", follows=True)
        # Which drafts again from the runs that remain.
        schedule_forge()

"""Makes a skill's next version: checked, scanned and hashed with no lock held, then stored."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from core.errors import Conflict, Invalid, RefusedByPolicy
from core.schema import json_object, storable
from fleetlore_common.skills.files import File, check_paths, check_size
from fleetlore_common.skills.markdown import MAX_DESCRIPTION, folder_name, front_matter
from governance.screening import Screen
from memory.models import Memory
from memory.writing.deriving import widest_visibility
from memory.writing.judging import WIDTH
from memory.writing.revising import Revision
from skills import scanning
from skills.difference import difference
from skills.models import OPEN, Outcome, Skill, SkillVersion, Status
from skills.policy import factory_settings
from skills.refusals import refusing_unusable_skills
from skills.selectors import folder_is_taken
from skills.states import Move, move


@dataclass
class NewVersion:
    version: SkillVersion
    sources: Collection[Memory] = ()
    outcomes: Collection[Outcome] = ()


def prepare(doc_id: str, sources: Collection[Memory], **fields: Any) -> SkillVersion:
    """An unsaved candidate, no more visible than its sources."""
    skill = Skill(doc_id=doc_id, folder=folder_name(doc_id.rpartition("/")[2]))
    version = SkillVersion(skill=skill, **fields)
    _check_limits(version)
    screen, cites = Screen("write"), version.metadata.get("cites", [])
    version.metadata = screen.fields({"data": version.metadata})["data"]
    version.visibility = min(version.visibility, ceiling(version, sources), key=WIDTH.__getitem__)
    version.content_hash = _hash(version)
    version.scan = scan(version, cited=len(set(cites)), found=len(sources))
    return version


def ceiling(version: SkillVersion, sources: Collection[Memory]) -> str:
    return widest_visibility(version, sources) if sources else version.visibility


def scan(version: SkillVersion, *, cited: int = 0, found: int = 0) -> dict[str, Any]:
    beside = {"name": version.name, "description": version.description, **version.metadata}
    faults = version.served_content.faults
    return scanning.scan_skill(version.package(), beside, faults, cited=cited, found=found)


def store(pending: Revision, new: NewVersion) -> SkillVersion:
    """It is stored as a candidate, and the caller moves it on."""
    version, named = new.version, new.version.skill
    if folder_is_taken(named.folder, named.doc_id):
        message = f"Another skill has the folder name {named.folder!r}. Choose another slug."
        raise Conflict(message, code="DOC_ID_TAKEN")
    version.skill, _ = Skill.objects.get_or_create(doc_id=named.doc_id, folder=named.folder)
    earlier = version.skill.versions.order_by("-number")
    last, approved = earlier.first(), earlier.filter(approved_at__isnull=False).first()
    version.number = last.number + 1 if last else 1
    version.target_hash = approved.content_hash if approved else None
    if base := earlier.filter(status=Status.ACTIVE).first() or approved or last:
        version.diff = compare(base, version)
    # An approved one that went stale stays, for the inbox to show again if this one is rejected.
    for waiting in earlier.filter(status__in=OPEN, approved_at=None):
        move(pending, waiting, Move.REPLACE, cause=str(version.id))
    version.save()
    pending.made(version, "create", {"status": Status.DEPRECATED.value})
    version.sources.set(new.sources)
    version.outcomes.set(new.outcomes)
    return version


def submit(pending: Revision, new: NewVersion) -> SkillVersion:
    """Stores it, and stages or quarantines it as the scan says."""
    version = store(pending, new)
    move(pending, version, Move.QUARANTINE if version.scan["critical"] else Move.STAGE)
    return version


def _check_limits(version: SkillVersion) -> None:
    limits = factory_settings.current()
    if (size := len(version.content.encode())) > limits.body_max_bytes:
        message = f"The body has {size:,} bytes, and the limit is {limits.body_max_bytes:,}."
        raise RefusedByPolicy(message, code="BODY_TOO_LARGE")
    stated = front_matter(version.content)
    for description in (version.description, stated.description if stated else ""):
        _check_description(description, limits.description_max_bytes)
    with refusing_unusable_skills():
        check_paths(["SKILL.md", *(file["path"] for file in version.files)])
        check_size([len(file.data) for file in version.package()])
    try:
        json_object(version.metadata)
    except ValueError as error:
        raise Invalid.field("data", f"Apart from its content and files: {error}") from None


def _check_description(description: str, max_bytes: int) -> None:
    try:
        size = len(storable(description).encode())
    except ValueError as error:
        raise Invalid.field("description", str(error)) from None
    if len(description) > MAX_DESCRIPTION:
        message = f"{len(description):,} characters, and the limit is {MAX_DESCRIPTION:,}"
    elif size > max_bytes:
        message = f"{size:,} bytes, and this tenant's limit is {max_bytes:,}"
    else:
        return
    raise RefusedByPolicy(f"The description has {message}.", code="DESCRIPTION_TOO_LARGE")


def _beside_the_files(version: SkillVersion) -> dict[str, Any]:
    """With its readers, so that an approval cannot be had for a wider audience than was shown."""
    names = ("name", "description", "visibility", "fleet_id", "metadata")
    return {name: getattr(version, name) for name in names}


def _hash(version: SkillVersion) -> str:
    whole = [_beside_the_files(version), version.content, version.files]
    return "sha256:" + hashlib.sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()


def compare(base: SkillVersion, version: SkillVersion) -> str:
    return difference(_compared(base), _compared(version))


def _compared(version: SkillVersion) -> list[File]:
    fields = json.dumps(_beside_the_files(version), indent=1, sort_keys=True, ensure_ascii=False)
    # No file's path can hold a colon.
    return [*version.package(), File(":fields", fields.encode())]

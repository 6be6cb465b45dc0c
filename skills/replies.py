"""A skill's version as callers see it: a document, or a reviewer's card."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from core.actor import Actor
from core.schema import Output
from governance.models import Visibility
from memory.documents.schemas import Document
from memory.models import Memory
from skills.models import SkillVersion
from skills.selectors import reviewable
from skills.versions import compare
from skills.waiting import expires_at

COLLECTION = "skills"
_PREVIEW_LENGTH = 300


def data_of(version: SkillVersion, *, with_content: bool = True) -> dict[str, Any]:
    skill, evidence = version.skill, version.forge_evidence
    data = {"slug": skill.doc_id.rpartition("/")[2], **version.metadata}
    data |= {name: getattr(version, name) for name in ("name", "description", "source", "status")}
    data |= {
        "kind": "update" if version.target_hash else "create",
        "folder": skill.folder,
        "version": version.number,
        "weight": skill.weight,
        "content_hash": version.content_hash,
        "origin": {"agent_id": version.proposed_by},
        "scan": version.scan,
        "created_at": version.created_at,
        "updated_at": version.updated_at,
    }
    if version.target_hash:
        data["target"] = {"target_content_hash": version.target_hash}
    if evidence:
        data |= {"fingerprint": evidence["fingerprint"], "forge_evidence": evidence}
    if with_content:
        data |= {"content": version.served_content.text, "support_files": version.files}
    return data


def document_of(version: SkillVersion, *, with_content: bool = True) -> Document:
    return Document(
        id=version.skill.id,
        collection=COLLECTION,
        doc_id=version.skill.doc_id,
        data=data_of(version, with_content=with_content),
        fleet_id=version.fleet_id,
        agent_id=version.agent_id,
        visibility=Visibility(version.visibility),
        created_at=version.skill.created_at,
        updated_at=version.updated_at,
    )


def light(versions: QuerySet[SkillVersion], *, with_content: bool) -> QuerySet[SkillVersion]:
    """A version's files can be megabytes."""
    return (
        versions.defer("vector") if with_content else versions.defer("vector", "content", "files")
    )


class Source(Output):
    id: UUID
    agent_id: str
    status: str
    """`withdrawn` once it has been rolled back."""
    content_preview: str | None
    """Null if it is private, deleted or withdrawn."""


class SkillCard(Output):
    slug: str
    doc_id: str
    version: int
    status: str
    reason: str | None
    """Why it went stale, or was deferred, quarantined or rejected."""
    name: str
    description: str
    summary: str | None = None
    domain: str | None = None
    tags: list[str] = []
    content: str | None = None
    support_files: list[dict[str, Any]] | None = None
    content_hash: str
    diff: str
    """From the last approved version, or else the one before. Empty for a first version, and if
    the reader may not read every other."""
    kind: str
    target: dict[str, str] | None = None
    visibility: Visibility
    fleet_id: str | None
    source: str
    origin: dict[str, str | None]
    edited_by: str | None
    """The person, or `tenant`, that made this version by editing or restoring another."""
    scan_state: str
    scan_critical: int
    scan_warn: int
    sentinel_scan: dict[str, Any]
    evidence: Any = None
    cites: list[str] = []
    sources: list[Source]
    """The cited memories as they are now."""
    outcomes: list[Source]
    """The successes that Forge drew on."""
    fingerprint: str | None = None
    forge_evidence: dict[str, Any] | None = None
    created_at: datetime
    updated_at: datetime
    approved_at: datetime | None
    deferred_at: datetime | None
    expires_at: datetime | None
    """For an agent's proposal that waits."""


def cards_of(
    actor: Actor,
    versions: QuerySet[SkillVersion],
    *,
    with_content: bool,
    base: SkillVersion | None = None,
) -> list[SkillCard]:
    """With `base`, each `diff` is from that version."""
    loaded = light(versions, with_content=with_content).prefetch_related(
        "sources", "outcomes__memory"
    )
    # A difference quotes an earlier version.
    hidden = SkillVersion.objects.filter(skill__in=[version.skill_id for version in loaded])
    partly_hidden = set(hidden.exclude(id__in=reviewable(actor)).values_list("skill", flat=True))
    for version in loaded:
        version.diff = "" if version.skill_id in partly_hidden else version.diff
        if base is not None:
            version.diff = compare(base, version)
    return [_card(version, with_content) for version in loaded]


def _card(version: SkillVersion, with_content: bool) -> SkillCard:
    own = ("edited_by", "diff", "visibility", "fleet_id", "approved_at", "deferred_at")
    fields = data_of(version, with_content=with_content)
    fields |= {name: getattr(version, name) for name in own}
    fields |= {f"scan_{name}": version.scan[name] for name in ("state", "critical", "warn")}
    fields |= {
        "reason": version.current_reason,
        "expires_at": expires_at(version),
        "slug": version.skill.doc_id,
        "doc_id": version.skill.doc_id,
        "sentinel_scan": version.scan,
        "sources": _sources(version.sources.all()),
        "outcomes": _sources(outcome.memory for outcome in version.outcomes.all()),
    }
    return SkillCard.model_validate(fields)


def _sources(memories: Iterable[Memory]) -> list[Source]:
    return [_source(memory) for memory in sorted(memories, key=lambda memory: memory.id)]


def _source(memory: Memory) -> Source:
    is_hidden = memory.visibility == Visibility.AGENT or memory.deleted_at or memory.withdrawn_by_id
    return Source(
        id=memory.id,
        agent_id=memory.agent_id,
        status="withdrawn" if memory.withdrawn_by_id else memory.status,
        content_preview=None if is_hidden else memory.content[:_PREVIEW_LENGTH],
    )

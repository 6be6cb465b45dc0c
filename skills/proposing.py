"""An agent or the tenant proposes a skill, or a change to one."""

from contextlib import suppress
from uuid import UUID

from audit.models import Kind
from core.actor import Actor, Trust
from core.errors import Conflict, Forbidden, Invalid, NotFound
from fleetlore_common.skills.markdown import MAX_DESCRIPTION, front_matter
from governance import access
from governance.identity import as_author, enrol, save_enrolment
from governance.models import Visibility
from memory.models import Memory
from memory.selectors import lock_memories, readable_memories, whole_ids
from memory.writing.revising import Revision, revision
from skills import versions
from skills.models import LIVE, OPEN, SkillVersion, Status
from skills.policy import factory_settings
from skills.schemas import SkillData
from skills.staleness import check_sources
from skills.states import Move, activate, keep_retired, move
from skills.waiting import require_place
from tenants.limits import Meter, require_quota

_SHARED = "A skill serves all users"


def propose(
    *,
    actor: Actor,
    doc_id: str,
    data: SkillData,
    fleet_id: str | None = None,
    visibility: str | None = None,
) -> SkillVersion:
    """With the factory on it waits for approval. With it off it is served at once."""
    actor.require_no_user(_SHARED)
    actor = enrol(actor, fleet_id)
    author = access.require_author(as_author(actor), fleet_id)
    is_reviewed = factory_settings.current().enabled
    _check_fields(actor, data)
    require_quota(Meter.WRITES)

    standing = _live(doc_id)
    _require_right(actor, standing, is_reviewed=is_reviewed)
    audience = {
        "visibility": Visibility.TEAM.value,
        "fleet_id": author.fleet_id,
        "agent_id": actor.agent_id,
    }
    if continued := next(iter(standing), None) or _own_last(actor, doc_id):
        audience = {name: getattr(continued, name) for name in audience}
        access.require_author(as_author(actor), audience["fleet_id"])
    audience |= {k: v for k, v in {"visibility": visibility, "fleet_id": fleet_id}.items() if v}
    sources = _cited(actor, data.cites)
    stated = front_matter(data.content or "")
    new = versions.prepare(
        doc_id,
        sources,
        **audience,
        proposed_by=actor.agent_id,
        source=data.source or ("agent" if actor.agent else "manual"),
        name=data.name or doc_id,
        description=data.description
        or (stated and stated.description)
        or str(data.summary)[:MAX_DESCRIPTION],
        content=data.content or "",
        files=[file.model_dump(exclude_defaults=True) for file in data.support_files],
        metadata=data.metadata(),
    )
    # Its only reader would be the owner, who may not read what made it private.
    if new.visibility == Visibility.AGENT and actor.agent_id not in (None, new.agent_id):
        raise Forbidden("Only a skill's owner can make it private, or cite a private memory in it.")

    with revision(actor, Kind.SKILL) as pending:
        locked = lock_memories(actor, [source.id for source in sources]).values()
        standing = _live(doc_id)
        _require_right(actor, standing, is_reviewed=is_reviewed)
        version = _repeat_of(actor, new, standing)
        if version is None:
            if is_reviewed:
                _check_against(pending, data, new, standing)
            version = _add(pending, versions.NewVersion(new, sources), is_reviewed=is_reviewed)
            check_sources(pending, version, as_read=sources, now=locked)
        is_approval = is_reviewed and data.status == Status.ACTIVE and actor.agent is None
        if is_approval and (version.status == Status.STAGED or version.is_unreviewed):
            activate(pending, version, Move.APPROVE)
        pending.note(*save_enrolment(actor))
    return version


def _check_fields(actor: Actor, data: SkillData) -> None:
    if data.source == "forge" or (data.source == "manual" and actor.agent is not None):
        raise Forbidden(f"This caller cannot give the source {data.source!r}.")
    if not (data.summary or (data.description or "").strip()):
        raise Invalid.field("data", "A skill needs a summary or a description")


def _own_last(actor: Actor, doc_id: str) -> SkillVersion | None:
    """A private skill that was rejected or deleted is still private when it is proposed again."""
    last = SkillVersion.objects.filter(skill__doc_id=doc_id).order_by("number").last()
    is_own = last and (last.visibility, last.agent_id) == (Visibility.AGENT, actor.agent_id)
    return last if is_own else None


def _live(doc_id: str) -> list[SkillVersion]:
    """What has been approved comes first."""
    live = SkillVersion.objects.filter(skill__doc_id=doc_id, status__in=LIVE)
    return list(live.select_related("skill").order_by("number"))


def _require_right(actor: Actor, standing: list[SkillVersion], *, is_reviewed: bool) -> None:
    """Whoever reads a skill may propose a change. With nobody to review it, that is an edit."""
    if standing and not access.allows(actor, access.Action.READ, standing[0]):
        raise Conflict("This doc_id is taken.", code="DOC_ID_TAKEN")
    if standing and not is_reviewed and actor.agent is not None:
        access.require(actor, access.Action.EDIT, standing[0])


def _cited(actor: Actor, cites: list[str]) -> list[Memory]:
    """Ids that are unknown or hidden are left to the scan, which warns of them."""
    ids = []
    for cite in cites:
        with suppress(ValueError):
            ids.append(UUID(cite))
    return (
        list(readable_memories(actor).filter(id__in=whole_ids(ids).values(), user_key=None))
        if ids
        else []
    )


def _repeat_of(
    actor: Actor, new: SkillVersion, standing: list[SkillVersion]
) -> SkillVersion | None:
    for version in standing:
        # The tenant can lift a reviewer's quarantine by proposing the skill again.
        is_lifted = (
            version.status == Status.QUARANTINED and not actor.agent and not new.scan["critical"]
        )
        if version.content_hash == new.content_hash and not is_lifted:
            return version
    return None


def _may_replace(actor: Actor, version: SkillVersion) -> bool:
    return (
        actor.agent_id in (None, version.proposed_by)
        or version.approved_at is not None
        or version.status == Status.ACTIVE
        or (actor.agent is not None and actor.agent.trust is Trust.ADMIN)
    )


def _check_against(
    pending: Revision, data: SkillData, new: SkillVersion, standing: list[SkillVersion]
) -> None:
    agent_id = pending.actor.agent_id
    known = [version for version in standing if _may_replace(pending.actor, version)]
    if data.kind == "update" and data.target is not None:
        if not known:
            raise NotFound("There is no live skill to update.")
        # A skill that is read and sent back still names what it once updated, beside its own hash.
        named = {data.target.target_content_hash, str(getattr(data, "content_hash", ""))}
        if all(version.content_hash not in named for version in known):
            raise Conflict("The skill has changed since target_content_hash.", code="HASH_MISMATCH")
    if agent_id is None:
        return
    if any(version.status in OPEN and version not in known for version in standing):
        raise Conflict(
            "Someone else's proposal for this skill awaits review.", code="PROPOSAL_PENDING"
        )
    rejected = SkillVersion.objects.filter(
        skill__doc_id=new.skill.doc_id, quiet_until__gt=pending.now
    )
    if same := rejected.filter(content_hash=new.content_hash).first():
        message = "This proposal was rejected. Change it, or wait for its cool-off to end."
        raise Conflict(message, code="IN_COOLOFF", until=same.quiet_until)


def _add(pending: Revision, new: versions.NewVersion, *, is_reviewed: bool) -> SkillVersion:
    pending.metered_writes = 1
    if is_reviewed or new.version.scan["critical"]:
        require_place(new.version)
        return versions.submit(pending, new)
    activate(pending, versions.store(pending, new), Move.PUBLISH)
    return new.version


def deprecate(*, actor: Actor, version: SkillVersion) -> None:
    """The skill leaves every agent. Its versions are kept."""
    actor.require_no_user(_SHARED)
    with revision(actor, Kind.SKILL) as pending:
        if version.status == Status.ACTIVE or actor.agent is None:
            keep_retired(pending, version, Move.DELETE)
        for live in _live(version.skill.doc_id):
            # An agent's own pending change goes too; anyone else's is left for the reviewer.
            is_own = live.proposed_by == actor.agent_id and live.approved_at is None
            if live.id == version.id or is_own or actor.agent is None:
                if actor.agent is None or not is_own or live.status not in OPEN:
                    access.require(actor, access.Action.DELETE, live)
                move(pending, live, Move.DELETE)

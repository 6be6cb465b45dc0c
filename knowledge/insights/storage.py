"""Stores findings as memories, once, and retires those that are no longer found."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from audit.models import Kind
from core.actor import Actor, Trust
from governance import access
from governance.models import Visibility
from knowledge.insights.findings import Finding
from knowledge.insights.sample import REACH
from memory.in_service import LIVE
from memory.models import LIVE_STATUSES, Memory, MemoryType, Relation, Status, Version
from memory.selectors import lock_memories, visible
from memory.writing.creating import write_memories
from memory.writing.duplicates import Duplicate, content_digest
from memory.writing.revising import revision
from memory.writing.schemas import ServerDraft

_VISIBILITIES = {"agent": Visibility.AGENT, "fleet": Visibility.TEAM, "all": Visibility.ORG}
_TITLE_LENGTH = 300


class Series(NamedTuple):
    """The calls that ask the same thing. Each one's insights replace the last one's."""

    focus: str
    scope: str
    fleet_id: str | None

    def metadata(self) -> dict[str, str | None]:
        return {f"insight_{name}": value for name, value in self._asdict().items()}


def keep(author: Actor, series: Series, findings: Sequence[Finding]) -> list[UUID | None]:
    """Each finding's memory. None if policy refuses it, or someone has dismissed it."""
    fleet_id, visibility = _placement(author, series)
    drafts = [_draft(finding, series, visibility) for finding in findings]
    ids: dict[int, UUID | None] = {}
    for number, draft in enumerate(drafts):
        if earlier := _stored_before(author, draft):
            ids[number] = earlier.id if earlier.status in LIVE_STATUSES else None

    if new := {number: draft for number, draft in enumerate(drafts) if number not in ids}:
        for number, stored in write_memories(actor=author, drafts=new, fleet_id=fleet_id).items():
            memory = stored.original if isinstance(stored, Duplicate) else stored
            ids[number] = memory.id if isinstance(memory, Memory) else None
    _retire_others(author, series, [id for id in ids.values() if id])
    return [ids[number] for number in range(len(drafts))]


def _placement(author: Actor, series: Series) -> tuple[str | None, Visibility]:
    """Trust 2 reads every fleet, but writes only to its own."""
    agent = access.require_author(author, None)
    if series.fleet_id in (None, agent.fleet_id) or agent.trust >= Trust.ADMIN:
        return series.fleet_id, _VISIBILITIES[series.scope]
    return None, Visibility.ORG if series.scope == "all" else Visibility.AGENT


def _draft(finding: Finding, series: Series, visibility: Visibility) -> ServerDraft:
    grounds = [(str(each.id), each.content_digest, each.visibility) for each in finding.sources]
    advice = f"{finding.why_it_matters} {finding.recommended_action}"
    return ServerDraft(
        content=f"{finding.headline}\n{finding.what_happened}\n{advice}",
        title=finding.headline[:_TITLE_LENGTH],
        memory_type=MemoryType.INSIGHT,
        visibility=visibility,
        metadata=series.metadata() | {"confidence": finding.confidence},
        derived_from=[source.id for source in finding.sources],
        occasion=repr([*series, *sorted(grounds)]),
    )


def _stored_before(author: Actor, draft: ServerDraft) -> Memory | None:
    """Another agent's will do. The author's own counts even if it was cancelled or deleted."""
    own = Q(agent_id=author.agent_id, withdrawn_by=None) & ~Q(status=Status.OUTDATED)
    # One that went with its source was dismissed by nobody.
    own &= ~Q(Exists(Version.objects.filter(memory=OuterRef("id"), replaced_through="follow")))
    same = Memory.objects.filter(
        own | (visible(author, access.Action.BROWSE) & LIVE),
        content_digest=content_digest(draft.compared_text()),
        memory_type=MemoryType.INSIGHT,
        user_key=author.user_key,
        links_out__relation=Relation.DERIVED_FROM,
        links_out__target=draft.derived_from[0],
    )
    return same.order_by("id").only("status").first()


def _retire_others(author: Actor, series: Series, current: Sequence[UUID]) -> None:
    """One that someone has confirmed or pinned stays."""
    own = Memory.objects.filter(access.permitted(author, access.Action.EDIT))
    latest = (
        own.filter(agent_id=author.agent_id, user_key=author.user_key)
        .order_by("-created_at")
        .values("id")[:REACH]
    )
    earlier = Memory.objects.filter(
        id__in=latest,
        memory_type=MemoryType.INSIGHT,
        status=Status.ACTIVE,
        pinned=False,
        metadata__contains=series.metadata(),
    )
    if ids := list(earlier.exclude(id__in=current).values_list("id", flat=True)):
        with revision(author, Kind.STATUS) as pending:
            for insight in lock_memories(author, ids).values():
                pending.change(insight, "update", {"status": Status.OUTDATED})

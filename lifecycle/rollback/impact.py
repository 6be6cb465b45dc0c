"""What an agent has done since some time, and what it would take to undo that."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from core.actor import DELETED
from memory.models import LIVE_STATUSES, TEXT_FIELDS, Link, Memory, Relation, Status, Version
from memory.undoing.reverting import Changed, Reversal, plan_reversal, would_duplicate

_NOT_THE_AGENTS_DOING = ("expire",)
_WHAT_OTHERS_READ = {*TEXT_FIELDS, "visibility"}
SAID_AGAIN = "Its author has since said the same again."


@dataclass(frozen=True)
class Exposure:
    """The time for which a memory held the agent's words."""

    start: datetime
    end: datetime | None = None

    def covers(self, moment: datetime) -> bool:
        return self.start <= moment and (self.end is None or moment <= self.end)


@dataclass
class Impact:
    written: list[Memory] = field(default_factory=list)
    derived: list[Memory] = field(default_factory=list)
    reversals: list[Reversal] = field(default_factory=list)
    kept: dict[Memory, str] = field(default_factory=dict)
    """What is left as it is, wholly or in part, and why."""
    exposed: dict[UUID, Exposure] = field(default_factory=dict)

    @property
    def withdrawn(self) -> list[Memory]:
        return self.written + self.derived


def reversals_of(memories: QuerySet[Memory], since: datetime, is_mine: Changed) -> list[Reversal]:
    history = defaultdict(list)
    versions = Version.objects.filter(memory__in=memories.values("id"), replaced_at__gte=since)
    for version in versions.select_related("rollback").order_by("version"):
        history[version.memory_id].append(version)
    return [plan_reversal(memory, history[memory.id], is_mine) for memory in memories]


def impact_of(agent_id: str, since: datetime) -> Impact:
    def is_mine(version: Version) -> bool:
        mine = (
            version.replaced_by in (agent_id, agent_id + DELETED) and version.replaced_at >= since
        )
        return mine and version.replaced_through not in _NOT_THE_AGENTS_DOING

    impact = Impact()
    standing = Memory.objects.filter(parent=None, withdrawn_by=None).order_by("id")
    for memory in standing.filter(agent_id__named=agent_id, created_at__gte=since):
        impact.exposed[memory.id] = Exposure(memory.created_at, _corrected_at(memory))
        if memory.corrected:
            impact.kept[memory] = "An administrator has rewritten it since."
        else:
            impact.written.append(memory)

    changes = Version.objects.filter(replaced_by__named=agent_id, replaced_at__gte=since)
    own_new = Q(agent_id__named=agent_id, created_at__gte=since)
    changed = standing.filter(~own_new, id__in=changes.values("memory"))
    for reversal in reversals_of(changed, since, is_mine):
        _add_reversal(impact, reversal)

    _add_derived(impact, standing)
    _respect_later_successors(impact)
    return impact


def _add_reversal(impact: Impact, reversal: Reversal) -> None:
    memory, withdrawn = reversal.memory, [memory.id for memory in impact.written]
    spoils = not _WHAT_OTHERS_READ.isdisjoint(reversal.changes)
    if reversal.changes and not would_duplicate(memory, reversal.changes, ignoring=withdrawn):
        impact.reversals.append(reversal)
    elif spoils and memory.status in LIVE_STATUSES:
        # The original is live again as a new memory, so all that this one adds is the agent's.
        impact.written.append(memory)
    elif reversal.changes:
        impact.kept[memory] = SAID_AGAIN

    overwritten = reversal.kept and not _was_rolled_back(reversal)
    if overwritten:
        impact.kept[memory] = f"Changed by someone else since: {', '.join(sorted(reversal.kept))}."
    edits = [v.replaced_at for v in reversal.taken_back if v.replaced_through == "update"]
    if edits and (spoils or (overwritten and reversal.kept & _WHAT_OTHERS_READ)):
        impact.exposed[memory.id] = Exposure(min(edits), None if spoils else _corrected_at(memory))


def _corrected_at(memory: Memory) -> datetime | None:
    if not memory.corrected:
        return None
    last = memory.versions.exclude(content_digest=memory.content_digest).order_by("version").last()
    return last.replaced_at if last else None


def _was_rolled_back(reversal: Reversal) -> bool:
    later = reversal.memory.versions.filter(version__gt=reversal.taken_back[-1].version)
    return later.filter(rollback__isnull=False, rollback__undone_at=None).exists()


def _add_derived(impact: Impact, standing: QuerySet[Memory]) -> None:
    sources = dict(impact.exposed)
    while sources:
        links = Link.objects.filter(relation=Relation.DERIVED_FROM, target__in=sources)
        tainted = {
            link.source_id for link in links if sources[link.target_id].covers(link.created_at)
        }
        tainted -= {memory.id for memory in [*impact.withdrawn, *impact.kept]}
        found = list(standing.filter(id__in=tainted))
        sources = {memory.id: Exposure(memory.created_at) for memory in found}
        impact.derived += found
        impact.exposed |= sources

    # Whatever a derived memory displaced comes back with it, whoever derived it.
    derived = {memory.id for memory in impact.derived}
    withdrawn = {memory.id for memory in impact.withdrawn}
    impact.reversals = [r for r in impact.reversals if r.memory.id not in withdrawn]
    planned = withdrawn | {reversal.memory.id for reversal in impact.reversals}
    for link in _successions().filter(source__in=derived).exclude(target__in=planned):
        target = standing.filter(id=link.target_id)
        last = Version.objects.filter(
            memory=link.target_id, replaced_through__in=["supersede", "shorten"]
        ).latest("id")
        reversals = reversals_of(target, last.replaced_at, last.__eq__)
        impact.reversals += [reversal for reversal in reversals if reversal.changes]


def _respect_later_successors(impact: Impact) -> None:
    """If someone has since replaced the agent's replacement, the first fact stays outdated."""
    withdrawn = {memory.id for memory in impact.withdrawn}
    for reversal in list(impact.reversals):
        memory = reversal.memory
        if memory.status != Status.OUTDATED or reversal.changes.get("status") not in LIVE_STATUSES:
            continue
        chain = [memory.id]
        while link := _successions().filter(target=chain[-1]).exclude(source__in=chain).first():
            chain.append(link.source_id)
        later = Memory.objects.filter(id__in=set(chain[1:]) - withdrawn, status__in=LIVE_STATUSES)
        if later.filter(withdrawn_by=None).exists():
            impact.kept[memory] = "It stays outdated, since a later memory has taken its place."
            for name in ("status", "ts_valid_end"):
                reversal.changes.pop(name, None)
            if not reversal.changes:
                impact.reversals.remove(reversal)


def _successions() -> QuerySet[Link]:
    return Link.objects.filter(relation=Relation.SUPERSEDES, retracted_at=None)

"""What a tenant, a fleet or an agent learned in a day or a week. It cites, and needs no LLM."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Literal
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from briefings.counting import MOST_COUNTED, Count
from core.actor import Actor
from governance import access
from knowledge.insights.gaps import gaps_of
from memory import usage
from memory.filters import MemoryFilter, matching_memories
from memory.in_service import IN_SERVICE, RELEASED
from memory.marks import marks_on
from memory.models import Link, Memory, MemoryType, Relation, Status, Version
from memory.selectors import readable_memories, visible
from skills import selectors
from skills.models import OutcomeType

Period = Literal["day", "week"]
LENGTHS: dict[Period, timedelta] = {"day": timedelta(days=1), "week": timedelta(days=7)}
LABELS = {
    "facts": "New facts",
    "changes": "Changed facts",
    "decisions": "Decisions",
    "failures": "Failures",
    "skills": "New skills",
    "gaps": "Questions without an answer",
}
_EXCERPT = 300
_MOST_GAPS = 20
_FACTS = (
    MemoryType.FACT,
    MemoryType.PREFERENCE,
    MemoryType.PROCEDURE,
    MemoryType.RULE,
    MemoryType.INSIGHT,
    MemoryType.LESSON,
    MemoryType.PRECEDENT,
    MemoryType.DESIGN_PRINCIPLE,
)
_SETBACKS = (MemoryType.INCIDENT, MemoryType.BLOCKED)
_FAILED = Q(memory_type=MemoryType.OUTCOME, outcome__outcome_type=OutcomeType.FAILURE)


@dataclass(frozen=True)
class Item:
    text: str
    """The start of a memory, a skill's description, or a question."""
    at: datetime
    memory_id: UUID | None = None
    skill: str | None = None
    agent_id: str | None = None
    fleet_id: str | None = None
    status: str | None = None
    perhaps_replaced_by: UUID | None = None
    replaced_by: "Item | None" = None
    times: int | None = None
    """How often a gap was asked."""


@dataclass(frozen=True)
class Section(Count):
    name: str
    label: str
    items: list[Item]


@dataclass(frozen=True)
class Digest:
    period: Period
    since: datetime
    until: datetime
    fleet_id: str | None
    agent_id: str | None
    sections: list[Section]

    @property
    def is_empty(self) -> bool:
        return not any(section.count for section in self.sections)


def digest_of(
    actor: Actor,
    *,
    fleet_id: str | None = None,
    agent_id: str | None = None,
    period: Period = "day",
    until: datetime | None = None,
    only: Collection[str] = LABELS,
    limit: int = 5,
    offset: int = 0,
    newest_first: bool = False,
) -> Digest:
    """Each section cites its weightiest and most used items. With `limit=0` it only counts."""
    until = until or timezone.now()
    reader = _Reader(
        # No end user's words reach a digest, unless the request is for that user.
        access.for_one_user(actor),
        fleet_id,
        agent_id,
        until - LENGTHS[period],
        until,
        slice(offset, offset + limit),
        newest_first,
    )
    readers: dict[str, Callable[[], tuple[int, list[Item]]]] = {
        "facts": lambda: reader.written(Q(memory_type__in=_FACTS)),
        "changes": reader.changed,
        "decisions": lambda: reader.written(Q(memory_type=MemoryType.DECISION)),
        "failures": reader.failures,
        "skills": reader.skills,
    }
    if actor.is_tenant_admin:
        # A question may tell what its asker's private work is about.
        readers["gaps"] = reader.gaps
    sections = []
    for name in (name for name in readers if name in only):
        count, items = readers[name]()
        most = _MOST_GAPS if name == "gaps" else MOST_COUNTED
        sections.append(Section(min(count, most), count > most, name, LABELS[name], items))
    usage.note_given(actor, "digest", reader.given)
    return Digest(period, reader.since, until, fleet_id, agent_id, sections)


@dataclass
class _Reader:
    actor: Actor
    fleet_id: str | None
    agent_id: str | None
    since: datetime
    until: datetime
    cited: slice
    newest_first: bool

    def __post_init__(self) -> None:
        self.given: list[Memory] = []
        whose = MemoryFilter(fleet_id=self.fleet_id, written_by=self.agent_id)
        self._wholes = Memory.objects.filter(whose.condition(self.actor), parent=None)
        self._listed = visible(self.actor, access.Action.BROWSE)
        self._memories = self._wholes.filter(self._listed)

    def _during(self, rows: QuerySet[Any], time: str) -> QuerySet[Any]:
        within = {f"{time}__gt": self.since, f"{time}__lte": self.until}
        return rows.filter(**within).order_by(f"-{time}")

    def written(self, sort: Q) -> tuple[int, list[Item]]:
        return self._new(self._memories.filter(sort))

    def failures(self) -> tuple[int, list[Item]]:
        """A report is private by default. An administrator is told of it, and may open it by id."""
        reach = access.Action.READ if self.actor.is_tenant_admin else access.Action.BROWSE
        reports = Q(_FAILED, visible(self.actor, reach))
        either = self._wholes.filter(memory_type__in=(*_SETBACKS, MemoryType.OUTCOME))
        return self._new(either.filter(Q(self._listed, memory_type__in=_SETBACKS) | reports))

    def _new(self, memories: QuerySet[Memory]) -> tuple[int, list[Item]]:
        new = self._during(memories.filter(IN_SERVICE), "created_at")
        columns = ("id", "created_at", "weight", "usage__recall_count")
        rows = list(new.values_list(*columns)[: MOST_COUNTED + 1])
        counted = rows[:MOST_COUNTED]
        if not self.newest_first:
            counted.sort(key=lambda row: (-row[2], -(row[3] or 0)))
        return len(rows), self._cite({row[0]: row[1] for row in counted[self.cited]})

    def changed(self) -> tuple[int, list[Item]]:
        """Those that were replaced, or whose words were edited."""
        replaced = Q(replaced_through="supersede", memory__status=Status.OUTDATED)
        edited = Q(replaced_through="update") & ~Q(content_digest=F("memory__content_digest"))
        versions = Version.objects.filter(
            replaced | edited, memory__in=self._memories.filter(RELEASED), concealed=False
        )
        # That a memory was edited while it was private is not its later readers' to know.
        versions = versions.filter(visibility=F("memory__visibility"))
        rows = self._during(versions, "replaced_at").values_list("memory", "replaced_at")
        times: dict[UUID, datetime] = {}
        for id, at in rows[: 5 * MOST_COUNTED]:
            times.setdefault(id, at)
        items = self._cite(dict(list(times.items())[:MOST_COUNTED][self.cited]))
        links = Link.objects.filter(
            relation=Relation.SUPERSEDES,
            retracted_at=None,
            target__in=[item.memory_id for item in items],
            source__in=matching_memories(self.actor, MemoryFilter()).filter(RELEASED),
        )
        pairs = list(links.values_list("target", "source", "source__created_at"))
        later = {item.memory_id: item for item in self._cite({id: at for _, id, at in pairs})}
        successors: dict[UUID | None, Item | None] = {old: later.get(new) for old, new, _ in pairs}
        return len(times), [
            replace(item, replaced_by=successors.get(item.memory_id)) for item in items
        ]

    def _cite(self, times: dict[UUID, datetime]) -> list[Item]:
        if not times:
            return []
        found = readable_memories(self.actor).in_bulk(list(times))
        memories, marks = [found[id] for id in times if id in found], marks_on(self.actor, [*found])
        listed = [m for m in memories if access.allows(self.actor, access.Action.BROWSE, m)]
        self.given += listed
        return [
            Item(
                _start_of(memory.content) if memory in listed else "A private report",
                times[memory.id],
                memory_id=memory.id,
                agent_id=memory.agent_id,
                fleet_id=memory.fleet_id,
                status=memory.status,
                perhaps_replaced_by=marks[memory.id].by if memory.id in marks else None,
            )
            for memory in memories
        ]

    def skills(self) -> tuple[int, list[Item]]:
        served = selectors.installable(self.actor, self.fleet_id)
        if self.agent_id is not None:
            served = served.filter(proposed_by=self.agent_id)
        new = self._during(served.annotate(at=Coalesce("approved_at", "created_at")), "at")
        columns = ("description", "at", "skill__doc_id", "proposed_by", "fleet_id")
        rows = list(new.values_list(*columns)[: MOST_COUNTED + 1])
        return len(rows), [
            Item(_start_of(text), at, skill=slug, agent_id=agent_id, fleet_id=fleet_id)
            for text, at, slug, agent_id, fleet_id in rows[:MOST_COUNTED][self.cited]
        ]

    def gaps(self) -> tuple[int, list[Item]]:
        """Those that were asked then, and are still open. The most asked come first."""
        gaps = gaps_of(
            self.actor,
            fleet_id=self.fleet_id,
            agent_id=self.agent_id,
            since=self.since,
            until=self.until,
            limit=_MOST_GAPS + 1,
        )
        return len(gaps), [
            Item(_start_of(gap.question), gap.last_at, fleet_id=gap.fleet_id, times=gap.times)
            for gap in gaps[:_MOST_GAPS][self.cited]
        ]


def _start_of(text: str) -> str:
    return text if len(text) <= _EXCERPT else text[: _EXCERPT - 1].rstrip() + "…"

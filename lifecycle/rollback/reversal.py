"""A rollback withdraws the rows that an agent wrote, and lifts the effects of its changes.

It does so even where another rollback has, so that each of them is a reason by itself.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from audit.changes.keepers import WITHDRAWN_BY, Keeper, keeper_of, keepers
from audit.changes.lifts import Lifted, lift
from audit.models import Effect
from core.declarations import name_in
from memory.in_service import LIVE, is_live
from memory.models import Link, Memory, Recall, Relation, Rollback
from memory.writing.revising import Revision
from memory.writing.superseding import SUPERSEDING
from memory.writing.wording import WORDED

_WHAT_OTHERS_READ = {*WORDED, "visibility"} - {"memory_type"}


@dataclass(frozen=True)
class Exposure:
    """The time for which a memory held the agent's words."""

    start: datetime
    end: datetime | None = None

    def covers(self, moment: datetime) -> bool:
        return self.start <= moment and (self.end is None or moment <= self.end)


@dataclass
class Reader:
    agent_id: str | None
    memory_ids: set[UUID]
    last_read_at: datetime


class Reversal:
    """Its lists leave out what another rollback had taken back already."""

    def __init__(self, pending: Revision, rollback: Rollback) -> None:
        self._pending, self.rollback = pending, rollback
        self.written: list[Memory] = []
        self.derived: list[Memory] = []
        self.restored: dict[Memory, list[Effect]] = {}
        """With what this rollback has done to each."""
        self.kept: dict[Memory, str] = {}
        self.others: defaultdict[str, set[str]] = defaultdict(set)
        """The names of all other things, by their sort."""
        self._exposed: dict[UUID, Exposure] = {}
        self._withdrawn: set[UUID] = set()

    def carry_out(self) -> None:
        for memory in self._its_own(Memory.objects.filter(parent=None), "agent_id", "created_at"):
            self._exposed[memory.id] = Exposure(memory.created_at, _corrected_at(memory))
            if memory.corrected:
                self.kept[memory] = "An administrator has rewritten it since."
            else:
                self._withdraw_memory(memory, self.written)
        for keeper in keepers().values():
            if (rows := keeper.withdrawable()) is not None:
                for row in self._its_own(
                    rows, str(keeper.declared.author), keeper.declared.written_at
                ):
                    self._withdraw(keeper, row)

        self._pending.flush()
        own = Effect.objects.filter(self._by_it("change__agent_id", "created_at"), follows=False)
        spared = self._withdrawn | self._exposed.keys()
        for lifted in self._lift(effect for effect in own if effect.thing_id not in spared):
            self._note_edits(lifted)
        self._withdraw_derived()
        # Whatever they displaced comes back, whoever let them through.
        self._lift(self._pending.caused_by(self._withdrawn))

    def _by_it(self, author: str, at: str) -> Q:
        period = Q(
            **{f"{author}__named": self.rollback.agent_id, f"{at}__gte": self.rollback.since}
        )
        return period & Q(**{f"{at}__lte": self.rollback.until}) if self.rollback.until else period

    def _its_own(self, rows: QuerySet[Any], author: str, at: str) -> QuerySet[Any]:
        own = rows.filter(self._by_it(author, at)).order_by("pk")
        return own.select_for_update(no_key=True, of=["self"])

    def _withdraw(self, keeper: Keeper[Any], row: Any) -> None:
        self._withdrawn.add(keeper.id_of(row))
        self._pending.set(row, "withdraw", keeper.withdrawal(row, self.rollback.id), by=keeper)

    def _withdraw_memory(self, memory: Memory, listed: list[Memory]) -> None:
        listed += [memory] if memory.withdrawn_by_id is None else []
        self._withdraw(keeper_of(memory), memory)

    def _lift(self, effects: Iterable[Effect]) -> list[Lifted]:
        """Returns what became of the memories."""
        effects = [effect for effect in effects if effect.thing_id not in self._withdrawn]
        overtaken = {e.cause for e in effects if self._has_a_later_successor(e)}
        things = lift(self._pending, (e for e in effects if e.cause not in overtaken), "roll_back")
        memories = [each for each in things if isinstance(each.row, Memory)]
        self.kept |= {each.row: why for each in memories if (why := each.left_because)}
        return memories

    def _has_a_later_successor(self, effect: Effect) -> bool:
        """If someone has since replaced the agent's replacement, the first fact stays outdated."""
        if effect.action not in SUPERSEDING or effect.field != "status" or effect.lifts:
            return False
        successions = Link.objects.filter(relation=Relation.SUPERSEDES, retracted_at=None)
        chain = [effect.thing_id]
        while link := successions.filter(target=chain[-1]).exclude(source__in=chain).first():
            chain.append(link.source_id)
        if has_one := Memory.objects.filter(LIVE, id__in=chain[2:]).exists():
            first = Memory.objects.get(id=effect.thing_id)
            self.kept[first] = "It stays outdated, since a later memory has taken its place."
        return has_one

    def _note_edits(self, lifted: Lifted) -> None:
        memory = lifted.row
        edits = [e for e in lifted.effects if e.field in _WHAT_OTHERS_READ and not e.lifts]
        if edits:
            self._exposed[memory.id] = Exposure(edits[0].created_at, _corrected_at(memory))
        if lifted.obstacle and is_live(memory) and any(each.field in WORDED for each in edits):
            # Its earlier words cannot come back, and the agent's must not stay.
            del self.kept[memory]
            self._exposed[memory.id] = Exposure(edits[0].created_at)
            self._withdraw_memory(memory, self.written)

    def _withdraw_derived(self) -> None:
        sources = dict(self._exposed)
        while sources:
            links = Link.objects.filter(relation=Relation.DERIVED_FROM, target__among=sources)
            tainted = {
                link.source_id for link in links if sources[link.target_id].covers(link.created_at)
            }
            found = keeper_of("memory").load(tainted - self._withdrawn - {m.id for m in self.kept})
            for memory in found.values():
                self._withdraw_memory(memory, self.derived)
            sources = {id: Exposure(memory.created_at) for id, memory in found.items()}
            self._exposed |= sources

    def add_what_followed(self) -> None:
        """Once the change is whole, from its effects."""
        self._pending.flush()
        effects: defaultdict[str, defaultdict[UUID, list[Effect]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for effect in Effect.objects.filter(change=self.rollback.id).order_by("number"):
            is_again = effect.field == WITHDRAWN_BY and None not in (effect.before, effect.after)
            if effect.before != effect.after and not is_again:
                effects[effect.thing][effect.thing_id].append(effect)
        changed = effects.pop("memory", defaultdict(list))
        memories = Memory.objects.filter(id__among=changed.keys() - self._withdrawn).order_by("id")
        self.restored = {memory: changed[memory.id] for memory in memories}
        for thing, own in effects.items():
            keeper = keeper_of(thing)
            rows = keeper.shown_to(self._pending.actor, own).values()
            self.others[name_in("rollback", keeper.model)].update(
                filter(None, map(keeper.name, rows))
            )

    def readers(self) -> list[Reader]:
        readers: dict[str | None, Reader] = {}
        exposed, rollback = self._exposed, self.rollback
        recalls = Recall.objects.filter(
            created_at__gte=rollback.since, memory_ids__overlap=list(exposed)
        )
        others = recalls.exclude(agent_id=rollback.agent_id).order_by("created_at")
        for id, at, given in others.values_list("agent_id", "created_at", "memory_ids").iterator():
            if read := {each for each in given if each in exposed and exposed[each].covers(at)}:
                reader = readers.setdefault(id, Reader(id, set(), at))
                reader.memory_ids |= read
                reader.last_read_at = at
        return list(readers.values())


def _corrected_at(memory: Memory) -> datetime | None:
    if not memory.corrected:
        return None
    last = memory.versions.exclude(content_digest=memory.content_digest).order_by("version").last()
    return last.replaced_at if last else None

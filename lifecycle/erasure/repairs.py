"""What remains must make sense without what was erased."""

from collections import defaultdict
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field, TypeAdapter

from audit.changes.lifts import lift
from core.actor import TENANT_AUTHOR, Actor, Credential, Identity, Trust
from core.errors import FleetloreError
from core.users import User
from governance.models import Agent, Visibility
from knowledge.cleanups.distillation import distil, setting_of
from knowledge.facts import rulings
from knowledge.facts.eligibility import DISTILLED, SOUND, event_time, timed
from knowledge.insights.services import InsightRequest, generate_insights
from lifecycle.erasure.selection import Selection, Why
from memory.models import LIVE_STATUSES, Link, Memory, MemoryType, Outcome, Relation, Ruling, Status
from memory.policy import enqueue_settling
from memory.writing.creating import write_memory
from memory.writing.revising import revision
from memory.writing.schemas import SERVER_ONLY_TYPES, Effort, ServerDraft
from memory.writing.superseding import SUPERSEDING

_LEFT_BY = {Outcome.REPLACED: SUPERSEDING, Outcome.CONFLICT: ("contradict",)}


class Release(BaseModel):
    """A memory was retired, flagged or archived on account of one that has gone."""

    kind: Literal["release"] = "release"
    memory_id: UUID
    outcome: Outcome

    def make(self, actor: Actor) -> None:
        with revision(actor) as pending:
            for memory in rulings.lock([self.memory_id]).values():
                actions = _LEFT_BY.get(self.outcome) or [rulings.ARCHIVING.get(self.outcome)]
                own = [each for each in pending.standing(memory) if each.action in actions]
                causes = [each.cause for each in own]
                rows: list[Any] = [Ruling.objects, Memory.objects]
                left = {
                    str(row.id) for each in rows for row in each.filter(id__in=causes).only("id")
                }
                lift(pending, [e for e in own if e.cause not in left], "lapse", follows=True)
                enqueue_settling([memory.id])


class _Remake(BaseModel):
    agent_id: str
    trust: Trust
    fleet_id: str | None
    user_key: UUID | None = None

    def author(self, actor: Actor) -> Actor:
        identity = Identity(self.agent_id, self.trust, self.fleet_id)
        return Actor(
            Credential.SYSTEM,
            actor.tenant_id,
            identity,
            user=User(self.user_key) if self.user_key else None,
        )


class Rebuild(_Remake):
    """In its sources' own sentences, since the words that it had may be the erased ones."""

    kind: Literal["rebuild"] = "rebuild"
    was: UUID
    source_ids: list[UUID]
    memory_type: MemoryType
    visibility: Visibility
    weight: float

    def make(self, actor: Actor) -> UUID | None:
        sound = timed(Memory.objects.filter(SOUND, id__in=self.source_ids))
        sources = sorted(sound.exclude(status=Status.OUTDATED), key=event_time)
        if not sources:
            return None
        draft = ServerDraft(
            content=distil(sources).text or sources[-1].content,
            occasion=str(self.was),
            memory_type=self.memory_type,
            visibility=self.visibility,
            weight=self.weight,
            ts_valid_start=event_time(sources[0]),
            origin=Effort(source=DISTILLED),
            derived_from=[source.id for source in sources],
            **setting_of(sources),
        )
        return write_memory(actor=self.author(actor), draft=draft, fleet_id=self.fleet_id).id


class Reconsider(_Remake):
    kind: Literal["reconsider"] = "reconsider"
    request: InsightRequest

    def make(self, actor: Actor) -> None:
        generate_insights(actor=self.author(actor), request=self.request)


Repair = Release | Rebuild | Reconsider
_REPAIR = TypeAdapter[Repair](Annotated[Repair, Field(discriminator="kind")])


def foresee(selection: Selection) -> list[dict[str, Any]]:
    """Call it while the selection still exists."""
    ids = selection.memories
    repairs: list[Repair] = []
    ruled = rulings.standing().filter(rulings.touching(ids))
    ruled = ruled.exclude(outcome__in=[Outcome.KEPT_BOTH, Outcome.OVERRULED])
    for memory, other, outcome in ruled.values_list("memory", "other", "outcome"):
        if memory not in ids or (other not in ids and outcome == Outcome.CONFLICT):
            left = other if memory in ids else memory
            repairs.append(Release(memory_id=left, outcome=Outcome(outcome)))

    derived = [id for id, why in ids.items() if why is Why.DERIVED]
    links = Link.objects.filter(source__in=derived, relation=Relation.DERIVED_FROM)
    remaining = defaultdict(list)
    for source, target in links.values_list("source", "target"):
        if target not in ids:
            remaining[source].append(target)
    live = Memory.objects.filter(SOUND, id__in=remaining, status__in=LIVE_STATUSES, claim=None)
    for lost in live.order_by("id"):
        if (repair := _remake(lost, remaining[lost.id])) and repair not in repairs[-20:]:
            repairs.append(repair)
    return [repair.model_dump(mode="json") for repair in repairs]


def _remake(memory: Memory, sources: list[UUID]) -> Repair | None:
    whose: dict[str, Any] = {
        name: getattr(memory, name) for name in ("agent_id", "fleet_id", "user_key")
    }
    if memory.memory_type == MemoryType.INSIGHT:
        asked = {
            name: memory.metadata.get(f"insight_{name}") for name in InsightRequest.model_fields
        }
        try:
            request = InsightRequest.model_validate(asked)
        except ValueError:
            return None
        trust = Trust.STANDARD if request.scope == "agent" else Trust.CROSS_FLEET
        return Reconsider(**whose, trust=trust, request=request)
    if memory.memory_type in SERVER_ONLY_TYPES:
        return None
    kept = {name: getattr(memory, name) for name in ("memory_type", "visibility", "weight")}
    return Rebuild(**whose, **kept, trust=_trust_of(memory), was=memory.id, source_ids=sources)


def _trust_of(memory: Memory) -> Trust:
    """Its author's today. The tenant writes under a name that is no agent's."""
    trust = Agent.objects.filter(agent_id=memory.agent_id).values_list("trust_level", flat=True)
    unlisted = Trust.ADMIN if memory.agent_id == TENANT_AUTHOR else memory.agent_trust
    return Trust(next(iter(trust), unlisted))


def memories_of(repair: dict[str, Any]) -> list[str]:
    """Those that it works on, all of which outlast the erasure."""
    return [repair["memory_id"]] if "memory_id" in repair else repair.get("source_ids", [])


def make(actor: Actor, repair: dict[str, Any]) -> UUID | None:
    """Returns the memory that it rebuilt, if it did. A refusal must not hold the erasure up."""
    try:
        return _REPAIR.validate_python(repair).make(actor)
    except FleetloreError:
        return None

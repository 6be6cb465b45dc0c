"""Which beads a new session should be told of, within a budget of tokens."""

import json
import math
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from core.actor import Actor
from core.tokens import estimate_tokens
from governance import access
from knowledge.causes import cues
from knowledge.causes.beads import BECAUSE, BeadReply, describe_bead
from knowledge.causes.links import standing_links
from knowledge.causes.sources import with_beads
from memory.models import LIVE_STATUSES, Memory
from memory.models import MemoryType as T
from memory.search.packing import PREAMBLE, quoted
from memory.selectors import visible
from memory.writing.schemas import folded

_RECENT = 200
_PROMOTION_VALUE = 0.72
_ONE_OF_EACH = (T.DECISION, T.LESSON, T.OUTCOME)
# What a bead of each type is worth, and for how many fortnights.
_WORTH: dict[str, tuple[float, float]] = {
    T.DESIGN_PRINCIPLE: (0.72, 4),
    T.PRECEDENT: (0.66, 4),
    T.DECISION: (0.66, 2),
    T.LESSON: (0.62, 2),
    T.OUTCOME: (0.6, 2),
    T.PREFERENCE: (0.6, 26),
    T.FACT: (0.6, 26),
    T.BLOCKED: (0.6, 1),
    T.GOAL: (0.55, 1.5),
    T.INCIDENT: (0.5, 1.5),
    T.EVIDENCE: (0.5, 1.5),
}
_PLAIN = (0.35, 1.0)


@dataclass
class Candidate:
    memory: Memory
    bead: BeadReply
    links: int

    @property
    def value(self) -> float:
        bonus = 0.12 * bool(self.bead.because) + 0.1 * (len(self.memory.content) > 400)
        return min(_WORTH.get(self.bead.type, _PLAIN)[0] + bonus + min(0.03 * self.links, 0.16), 1)

    @property
    def rank(self) -> float:
        used = getattr(self.memory, "usage", None)
        since = max(self.bead.occurred_at, used.last_recalled_at) if used else self.bead.occurred_at
        idle_days = 0 if self.bead.promoted else max((timezone.now() - since).days, 0)
        return self.value * math.exp(-idle_days / (14 * _WORTH.get(self.bead.type, _PLAIN)[1]))

    @property
    def deserves_promotion(self) -> bool:
        return self.value >= _PROMOTION_VALUE and (self.links > 0 or hasattr(self.memory, "usage"))


def fit_for_a_prompt(actor: Actor) -> QuerySet[Memory]:
    """Nobody asks for these, so what the scan suspects is left out."""
    beads = Memory.objects.filter(
        visible(access.for_one_user(actor), access.Action.BROWSE),
        bead__source__isnull=False,
        status__in=LIVE_STATUSES,
    )
    return with_beads(beads.exclude(system_metadata__has_key="threats")).select_related("usage")


def candidates(actor: Actor) -> list[Candidate]:
    """The reader's own latest beads, its fleet's, and the promoted ones. Newest first."""
    beads = fit_for_a_prompt(actor).order_by("-bead__memory")
    kinds = [Q(bead__agent_id=actor.agent_id, user_key=actor.user_key), Q(bead__promoted=True), Q()]
    memories = {memory.id: memory for kind in kinds for memory in beads.filter(kind)[:_RECENT]}
    memories = {id: memory for id, memory in memories.items() if not _is_small_talk(memory)}
    links = dict.fromkeys(memories, 0)
    for end in ("source", "target"):
        touching = standing_links(actor).filter(**{f"{end}__in": list(memories)})
        for id, count in touching.values_list(end).annotate(Count("id")):
            links[id] += count
    found = [Candidate(memory, describe_bead(memory), links[id]) for id, memory in memories.items()]
    return sorted(found, key=lambda each: (each.bead.occurred_at, -each.bead.id.int), reverse=True)


def _is_small_talk(memory: Memory) -> bool:
    return memory.memory_type == T.EPISODE and cues.is_small_talk(memory.content.partition(": ")[2])


def choose(actor: Actor, among: list[Candidate], *, budget: int, most: int) -> list[Memory]:
    own = [
        each
        for each in among
        if (each.bead.agent_id, each.memory.user_key) == (actor.agent_id, actor.user_key)
    ]
    by_rank = sorted(among, key=lambda each: -each.rank)
    firsts = [
        next((each for each in by_rank if each.bead.type == kind), None) for kind in _ONE_OF_EACH
    ]
    chosen, room = dict[str, Memory](), budget - estimate_tokens(PREAMBLE)
    for each in filter(None, [*(own or among)[:1], *firsts, *by_rank]):
        words, cost = folded(each.memory.content), estimate_tokens(entry(each.bead))
        if words not in chosen and len(chosen) < most and cost <= room:
            chosen[words] = each.memory
            room -= cost
    return list(chosen.values())


def later_first(beads: list[BeadReply]) -> list[BeadReply]:
    """One that has perhaps been replaced by another of them comes just after that."""
    places: dict[UUID | None, int] = {bead.id: place for place, bead in enumerate(beads)}

    def place(bead: BeadReply) -> tuple[int, bool]:
        later = places.get(bead.perhaps_replaced_by)
        return (places[bead.id], False) if later is None else (later, True)

    return sorted(beads, key=place)


def entry(bead: BeadReply) -> str:
    has_title = any(bead.title.rstrip("…") in line for line in bead.summary[:1])
    lines = bead.summary if has_title else [bead.title, *bead.summary]
    reasons = [BECAUSE + why for why in bead.because if why not in " ".join(lines)]
    dated = f"{bead.occurred_at.date()}{bead.caution()}"
    heading = f"{bead.type}, {dated}, {json.dumps(bead.agent_id[:24])}\n"
    return heading + quoted("\n".join([*lines, *reasons]))

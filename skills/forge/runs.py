"""Recent successful runs, each with the memories that a skill may be written from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet, Window
from django.db.models.functions import RowNumber

from governance.models import Visibility
from memory.in_service import (
    IN_SERVICE,
)
from memory.indexing.wording import own_terms
from memory.jobs.quoted_facts import says_something
from memory.models import Memory, MemoryType
from skills.models import Outcome, OutcomeType, Use

MOST_RUNS = 1000
_MOST_IN_A_RUN = 30

SOUND = IN_SERVICE & Q(parent=None, user_key=None)
SOUND &= ~Q(system_metadata__has_key="threats")


class Audience(NamedTuple):
    """Who may read something: one agent, one fleet or, with neither, every agent."""

    fleet_id: str | None = None
    agent_id: str | None = None

    @classmethod
    def of(cls, memory: Memory) -> "Audience":
        if memory.visibility == Visibility.AGENT:
            return cls(agent_id=memory.agent_id)
        return cls(memory.fleet_id if memory.visibility == Visibility.TEAM else None)

    def joined(self, other: "Audience") -> "Audience | None":
        """Who may read both, if a skill can be made for them. Private work joins only its own."""
        if self.agent_id or other.agent_id or (self.fleet_id and other.fleet_id):
            return self if self == other else None
        return Audience(self.fleet_id or other.fleet_id)


@dataclass(frozen=True)
class Run:
    outcome: Outcome
    audience: Audience
    cited: list[Memory]
    """What its report names."""
    material: list[Memory]
    """All of it that its audience may read, in order: the outcome itself too, if that is shared."""
    terms: dict[Memory, set[str]] = field(default_factory=dict)
    """What each of those is about, which can be told only beside the other runs."""


def terms_by_memory(runs: Sequence[Run]) -> dict[Memory, set[str]]:
    return {memory: terms for run in runs for memory, terms in run.terms.items()}


def successful_runs(since: datetime) -> list[Run]:
    """Oldest first. A run is what its last report says, and one that used a skill needs none."""
    recent = Outcome.objects.filter(created_at__gte=since, memory__in=Memory.objects.filter(SOUND))
    last: dict[object, Outcome] = {}
    for outcome in recent.select_related("memory").order_by("-created_at")[: 2 * MOST_RUNS]:
        last.setdefault((outcome.agent_id, outcome.memory.run_id or outcome.pk), outcome)
    outcomes = [o for o in last.values() if o.outcome_type == OutcomeType.SUCCESS][:MOST_RUNS]

    used = defaultdict(list)
    uses = Use.objects.filter(outcome__in=outcomes).order_by("id")
    for outcome_id, memory_id in uses.values_list("outcome", "memory"):
        used[outcome_id].append(memory_id)
    outcomes = [outcome for outcome in reversed(outcomes) if None not in used[outcome.pk]]
    cited = _sound().in_bulk({id for outcome in outcomes for id in used[outcome.pk]})
    written = _written_in({outcome.memory.run_id for outcome in outcomes})

    runs = []
    for outcome in outcomes:
        named = [cited[id] for id in used[outcome.pk] if id in cited]
        runs.append(_run(outcome, named, written[outcome.agent_id, outcome.memory.run_id]))
    terms = own_terms([run.material for run in runs])
    return [kept for run in runs if (kept := _without_forms(run, terms)).material]


def _sound() -> QuerySet[Memory]:
    return Memory.objects.filter(SOUND).defer("terms", "data")


def _written_in(run_ids: set[str | None]) -> defaultdict[tuple[str, str | None], list[Memory]]:
    """The last that each agent wrote in each run, oldest first."""
    from_last = Window(RowNumber(), ["agent_id", "run_id"], order_by=["-created_at", "-id"])
    notes = _sound().filter(run_id__in=run_ids).filter(outcome=None)
    latest = notes.annotate(from_last=from_last).filter(from_last__lte=_MOST_IN_A_RUN)
    written: defaultdict[tuple[str, str | None], list[Memory]] = defaultdict(list)
    for memory in latest.order_by("created_at", "id"):
        written[memory.agent_id, memory.run_id].append(memory)
    return written


def _without_forms(run: Run, terms: dict[Memory, set[str]]) -> Run:
    own = {memory: terms[memory] for memory in run.material if terms[memory]}
    return replace(run, material=list(own), terms=own)


def _run(outcome: Outcome, cited: list[Memory], written: Sequence[Memory]) -> Run:
    everything = [*(m for m in cited if m not in written), *written, outcome.memory]
    telling = [memory for memory in everything if says_something(memory.content[:1000])]
    audiences = [Audience.of(memory) for memory in telling]
    shared = [audience for audience in audiences if audience.agent_id is None]
    fleets = [audience for audience in shared if audience.fleet_id]
    home = Audience(outcome.memory.fleet_id)
    choices = [home] if home in fleets else fleets or shared
    audience = choices[0] if choices else Audience(agent_id=outcome.agent_id)
    # "Restarted nginx" says little, and is a step all the same.
    notes = [m for m in everything if m in telling or m.memory_type != MemoryType.OUTCOME]
    material = [m for m in notes if Audience.of(m).joined(audience) == audience]
    return Run(outcome, audience, cited, material)

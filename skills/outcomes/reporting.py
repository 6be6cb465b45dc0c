"""An agent says how its work went, and what it used."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self
from uuid import UUID

from django.db.models import Q
from django.utils import timezone
from pydantic import Field, model_validator

from core.actor import Actor, Trust
from core.errors import Forbidden
from core.schema import Input, Label, Name, Text
from governance import access
from governance.identity import as_author
from governance.models import Visibility
from memory.models import Memory, MemoryType
from memory.selectors import lock_memories
from memory.writing.creating import write_together
from memory.writing.revising import Revision
from memory.writing.schemas import ServerDraft
from skills import selectors
from skills.models import Outcome, OutcomeType, Skill, Use
from skills.outcomes.weights import STEPS, shift
from skills.policy import schedule_forge
from skills.schemas import Slug
from skills.staleness import check_outcomes

MAX_USED = 50
AFTER_REPORT: list[Callable[[], None]] = []
"""Each runs in the transaction that stores an outcome. Apps add theirs in `apps.py`."""
_VISIBILITIES = {"agent": Visibility.AGENT, "fleet": Visibility.TEAM, "all": Visibility.ORG}


class Report(Input):
    outcome: Annotated[str, Text(10_000)]
    """What happened, in words."""
    outcome_type: OutcomeType
    related_ids: Annotated[list[UUID], Field(max_length=MAX_USED)] | None = None
    """The memories that were used, in order. A skill's `id` may be among them."""
    skills: Annotated[list[Slug], Field(max_length=MAX_USED)] = []
    """The `doc_id` of each skill that was used."""
    run_id: Label | None = None
    """Forge also reads what the agent wrote in this run."""
    scope: Literal["agent", "fleet", "all"] = "agent"
    """Who may read the outcome. The last two need trust 2."""
    fleet_id: Name | None = None

    @model_validator(mode="after")
    def _names_its_fleet(self) -> Self:
        if self.scope == "fleet" and self.fleet_id is None:
            raise ValueError("The scope 'fleet' needs fleet_id")
        return self


@dataclass(frozen=True)
class Adjustment:
    target: Memory | Skill
    delta: float


@dataclass
class Reported:
    outcome: Outcome
    adjustments: list[Adjustment] = field(default_factory=list)
    repeats: int = 0
    out_of_scope: int = 0


def report_outcome(*, actor: Actor, report: Report) -> Reported:
    author = as_author(actor)
    agent = access.require_author(author, report.fleet_id)
    # Or a back end could multiply its voice by making up names.
    if not agent.registered:
        raise access.refusal(author, access.Action.EDIT)
    if report.scope != "agent" and agent.trust < Trust.CROSS_FLEET:
        raise Forbidden(f"The scope {report.scope!r} needs trust 2.", code="AGENT_TRUST_TOO_LOW")

    draft = ServerDraft(
        content=report.outcome,
        memory_type=MemoryType.OUTCOME,
        visibility=_VISIBILITIES[report.scope],
        metadata={"outcome_type": report.outcome_type.value},
        run_id=report.run_id,
        # The same words at another time are another outcome, not a repeat.
        ts_valid_start=timezone.now(),
    )
    with write_together(author, [draft], report.fleet_id, only_adds=False) as (pending, (memory,)):
        outcome = Outcome.objects.create(
            memory=memory, outcome_type=report.outcome_type, agent_id=agent.agent_id
        )
        reported = Reported(outcome)
        _record_uses(actor, pending, reported, report)
        if report.outcome_type == OutcomeType.SUCCESS:
            schedule_forge()
        for step in AFTER_REPORT:
            step()
    return reported


def _record_uses(actor: Actor, pending: Revision, reported: Reported, report: Report) -> None:
    ids = list(dict.fromkeys(report.related_ids or []))
    locked = lock_memories(actor, ids)
    for memory in dict.fromkeys(locked[id] for id in ids if id in locked):
        _record(pending, reported, Use(memory=memory), memory, same=Q(memory=memory))

    named = {*report.skills, *(id for id in ids if id not in locked)}
    if named:
        wanted = Q(skill__doc_id__in=report.skills) | Q(skill__in=ids)
        for version in selectors.served(actor, access.Action.READ).filter(wanted):
            skill = version.skill
            named -= {skill.id, skill.doc_id}
            _record(pending, reported, Use(version=version), skill, same=Q(version__skill=skill))
            check_outcomes(pending, version)
    reported.out_of_scope = len(named)


def _record(
    pending: Revision, reported: Reported, use: Use, target: Memory | Skill, *, same: Q
) -> None:
    """An agent moves a weight once for each type of outcome, however often it reports that."""
    use.outcome = outcome = reported.outcome
    said = {"outcome__agent_id": outcome.agent_id, "outcome__outcome_type": outcome.outcome_type}
    if Use.objects.filter(same, **said, withdrawn_by=None).exists():
        reported.repeats += 1
    else:
        use.delta = shift(pending, target, STEPS[OutcomeType(outcome.outcome_type)])
        reported.adjustments.append(Adjustment(target, use.delta))
    use.save()

"""A failure that comes again becomes a proposed rule: a pending memory, derived from them."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from core.actor import Actor
from core.errors import FleetloreError
from governance import access
from governance.identity import as_author
from memory.indexing.likeness import likenesses
from memory.indexing.wording import own_terms
from memory.models import LIVE_STATUSES, Memory, MemoryType, Relation, Status
from memory.selectors import visible
from memory.writing.creating import write_memory
from memory.writing.labelling import guess_title
from memory.writing.schemas import ServerDraft
from skills.models import Outcome, OutcomeType

_LOOK_BACK = timedelta(days=30)
_MOST_COMPARED = 200
_MOST_CITED = 20
_ALIKE = 0.55
_QUOTED_LENGTH = 300


class Skipped(StrEnum):
    NOT_A_FAILURE = "not_a_failure"
    FIRST_FAILURE = "first_failure"
    ALREADY_PROPOSED = "already_proposed"
    WRITE_REFUSED = "write_refused"


@dataclass(frozen=True)
class Rule:
    rule_memory_id: str
    condition: str
    action: str
    confidence: float


def propose_rule(*, actor: Actor, outcome: Outcome) -> Rule | Skipped:
    if outcome.outcome_type == OutcomeType.SUCCESS:
        return Skipped.NOT_A_FAILURE
    author = access.for_one_user(as_author(actor))
    standing = Memory.objects.filter(
        visible(author, access.Action.BROWSE), status__in=LIVE_STATUSES
    )
    recent = standing.filter(
        outcome__created_at__gte=outcome.created_at - _LOOK_BACK, user_key=actor.user_key
    )
    others = recent.exclude(outcome__outcome_type=OutcomeType.SUCCESS).exclude(id=outcome.pk)
    failures = _alike(
        outcome.memory, list(others.order_by("-outcome__created_at")[:_MOST_COMPARED])
    )
    if len(failures) < 2:
        return Skipped.FIRST_FAILURE
    # Whatever became of it: a rule that someone has cancelled or deleted is not proposed anew.
    rules = Memory.objects.filter(
        access.permitted(author, access.Action.BROWSE),
        memory_type=MemoryType.RULE,
        withdrawn_by=None,
    )
    if rules.filter(
        links_out__relation=Relation.DERIVED_FROM, links_out__target__in=failures
    ).exists():
        return Skipped.ALREADY_PROPOSED

    failures = failures[:_MOST_CITED]
    relied_on = standing.filter(uses__outcome=outcome).filter(
        uses__outcome__in=[f.id for f in failures[1:]]
    )
    try:
        return _write(author, failures, list(relied_on.distinct().order_by("id")[:3]))
    except FleetloreError:
        # The outcome is stored, and its report must not look as if it had failed.
        return Skipped.WRITE_REFUSED


def _alike(failure: Memory, others: list[Memory]) -> list[Memory]:
    """The failure itself, and those like it. "It failed" is like nothing."""
    each = [[memory] for memory in (failure, *others)]
    scores = likenesses(each, own_terms(each))[0, 1:]
    return [
        failure,
        *(other for other, score in zip(others, scores, strict=True) if score >= _ALIKE),
    ]


def _write(author: Actor, failures: list[Memory], relied_on: list[Memory]) -> Rule:
    latest, agents = failures[0], len({failure.agent_id for failure in failures})
    words = " ".join(latest.content.split())
    condition = words if len(words) <= _QUOTED_LENGTH else words[:_QUOTED_LENGTH] + "…"
    action = "Find the cause before you try the same way again."
    if relied_on:
        titles = ", ".join(f'"{guess_title(memory.content)}"' for memory in relied_on)
        action = f"Check {titles} before you rely on it again."
    confidence = round(min(0.2 + 0.1 * (len(failures) + agents), 0.9), 2)
    draft = ServerDraft(
        content=f"This has gone wrong {len(failures)} times: {condition}\n{action}",
        memory_type=MemoryType.RULE,
        status=Status.PENDING,
        visibility=latest.visibility,
        metadata={"condition": condition, "action": action, "confidence": confidence},
        derived_from=[memory.id for memory in failures + relied_on],
    )
    rule = write_memory(actor=author, draft=draft, fleet_id=latest.fleet_id)
    return Rule(str(rule.id), condition, action, confidence)

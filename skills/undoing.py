"""How a rollback, a redaction run and an agent's deletion reach skills and outcomes."""

from collections import defaultdict
from datetime import datetime
from uuid import UUID

from django.apps import apps
from django.db.models import Exists, OuterRef, Q, QuerySet

from governance import deleted_agents, rescreening
from memory.models import Memory, Rollback
from memory.undoing.parts import PARTS, Part
from memory.writing.revising import Revision
from skills.models import LIVE, Skill, SkillVersion, Status, Use
from skills.outcomes.weights import shift
from skills.selectors import folder_is_taken
from skills.staleness import check_restored
from skills.states import Move, lock_skills, move


def _uses(agent_id: str, since: datetime) -> QuerySet[Use]:
    return Use.objects.filter(
        outcome__agent_id__named=agent_id, outcome__created_at__gte=since, withdrawn_by=None
    )


def _moved_weights(agent_id: str, since: datetime) -> list[str]:
    moved = _uses(agent_id, since).filter(Q(delta__lt=0) | Q(delta__gt=0))
    targets = moved.values_list("memory", "version__skill__doc_id")
    return sorted({str(memory_id or doc_id) for memory_id, doc_id in targets})


def _apply(pending: Revision, uses: QuerySet[Use], sign: int) -> None:
    deltas: defaultdict[UUID, float] = defaultdict(float)
    for memory_id, skill_id, delta in uses.values_list("memory", "version__skill", "delta"):
        deltas[memory_id or skill_id] += sign * (delta or 0)
    for memory in (
        Memory.objects.filter(id__in=deltas).order_by("id").select_for_update(no_key=True)
    ):
        shift(pending, memory, deltas[memory.id])
    lock_skills()
    for skill in Skill.objects.filter(id__in=deltas):
        shift(pending, skill, deltas[skill.id])


def _take_back_weights(pending: Revision, rollback: Rollback) -> None:
    _uses(rollback.agent_id, rollback.since).update(withdrawn_by=rollback.id)
    _apply(pending, Use.objects.filter(withdrawn_by=rollback.id), -1)


def _put_back_weights(pending: Revision, rollback: Rollback) -> None:
    uses = Use.objects.filter(withdrawn_by=rollback.id)
    _apply(pending, uses, +1)
    uses.update(withdrawn_by=None)


def _proposed(agent_id: str, since: datetime) -> QuerySet[SkillVersion]:
    return SkillVersion.objects.filter(
        proposed_by__named=agent_id, created_at__gte=since, status__in=LIVE
    )


def _displaced(agent_id: str, since: datetime) -> QuerySet[SkillVersion]:
    """What it deleted, or replaced with a version that stands, unless others have moved on."""
    siblings = SkillVersion.objects.filter(skill=OuterRef("skill"))
    by_others = siblings.filter(number__gt=OuterRef("number"), status__in=LIVE).exclude(
        proposed_by__named=agent_id
    )
    is_replaced = Exists(_proposed(agent_id, since).filter(skill=OuterRef("skill")))
    return SkillVersion.objects.filter(
        Q(last_move=Move.DELETE) | Q(is_replaced, last_move=Move.REPLACE),
        ~Exists(by_others.filter(status=Status.ACTIVE)),
        moved_by__named=agent_id,
        updated_at__gte=since,
    ).exclude(proposed_by__named=agent_id, created_at__gte=since)


def _touched_skills(agent_id: str, since: datetime) -> list[str]:
    touched = _proposed(agent_id, since) | _displaced(agent_id, since)
    return sorted(set(touched.values_list("skill__doc_id", flat=True)))


def _swap(pending: Revision, out: list[SkillVersion], back: list[SkillVersion]) -> None:
    for version in out:
        move(pending, version, Move.WITHDRAW, reason="Rolled back.")
    for version in back:
        skill = version.skill
        rivals = skill.versions.filter(status=Status.ACTIVE)
        if version.moved_from != Status.ACTIVE:
            rivals = skill.versions.filter(status__in=LIVE, number__gt=version.number)
        if not rivals.exists() and not folder_is_taken(skill.folder, skill.doc_id):
            move(pending, version, Move.RESTORE)
            check_restored(pending, version)


def _take_back_skills(pending: Revision, rollback: Rollback) -> None:
    lock_skills()
    proposed, displaced = (of(rollback.agent_id, rollback.since) for of in (_proposed, _displaced))
    _swap(pending, list(proposed), list(displaced.order_by("-number")))


def _put_back_skills(pending: Revision, rollback: Rollback) -> None:
    lock_skills()
    moved = SkillVersion.objects.filter(moved_in=rollback.id).order_by("-number")
    _swap(
        pending,
        list(moved.filter(last_move=Move.RESTORE)),
        list(moved.filter(last_move=Move.WITHDRAW)),
    )


def _disown(agent_id: str) -> None:
    lock_skills()
    deleted_agents.rename(apps, "skills", agent_id)


deleted_agents.DISOWNERS.append(_disown)

# Weights first, since they lock memories, and those locks come before the one on skills.
PARTS["weights"] = Part(_moved_weights, _take_back_weights, _put_back_weights)
PARTS["skills"] = Part(_touched_skills, _take_back_skills, _put_back_skills)

rescreening.register(
    "skills", rescreening.plain_store(SkillVersion.objects.all, "metadata", "reason")
)

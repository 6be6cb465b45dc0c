"""Taking back what an agent did, and taking that back."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from audit import services as audit
from core.actor import DELETED, Actor
from core.errors import Conflict, NotFound
from core.locks import Lock
from governance.models import Agent, Keystone
from lifecycle.rollback.impact import SAID_AGAIN, Impact, impact_of, reversals_of
from memory.models import Memory, Recall, Rollback
from memory.undoing.parts import PARTS
from memory.undoing.reverting import Reversal, apply_reversal, lifts_hold, would_duplicate
from memory.writing.revising import Passages, Revision, embed_passages, revision


@dataclass
class Reader:
    agent_id: str | None
    memory_ids: set[UUID]
    last_read_at: datetime


@dataclass
class Report:
    impact: Impact
    keystones: list[str]
    parts: dict[str, list[str]]
    readers: list[Reader]
    rollback: Rollback | None = None


def preview_rollback(*, actor: Actor, agent_id: str, since: datetime) -> Report:
    actor.require_tenant_admin()
    if not any(
        model.objects.filter(agent_id__named=agent_id).exists() for model in (Agent, Memory)
    ):
        raise NotFound("No such agent.")
    return _report(agent_id, since, impact_of(agent_id, since))


def roll_back(*, actor: Actor, agent_id: str, since: datetime) -> Report:
    foreseen = preview_rollback(actor=actor, agent_id=agent_id, since=since).impact
    embedded = _embed(foreseen.reversals)
    with revision(actor) as pending:
        _one_at_a_time()
        # Worked out again once its rows are locked, until nothing new turns up.
        impact, locked = foreseen, None
        while locked is None or not _touched(impact) <= locked:
            locked = _touched(impact) | (locked or set())
            _lock(Memory.objects.filter(id__in=locked))
            impact = impact_of(agent_id, since)

        report = _report(agent_id, since, impact)
        report.rollback = pending.rollback = Rollback.objects.create(agent_id=agent_id, since=since)
        for memory in impact.withdrawn:
            pending.amend(memory, "withdraw", {"withdrawn_by_id": report.rollback.id})
        impact.kept |= _reverse(pending, impact.reversals, "roll_back", embedded)
        _lift_holds(pending, report.rollback, impact.reversals)
        _keystones(agent_id, since).update(withdrawn_by=report.rollback.id)
        for part in PARTS.values():
            part.take_back(pending, report.rollback)
        detail = {"agent_id": agent_id, "since": since, "keystones": len(report.keystones)}
        pending.note(audit.Event("rollback", "rollback", report.rollback.id, detail))
    return report


def all_rollbacks(*, actor: Actor) -> QuerySet[Rollback]:
    actor.require_tenant_admin()
    return Rollback.objects.order_by("-id")


def undo_rollback(*, actor: Actor, rollback_id: UUID) -> tuple[Rollback, dict[Memory, str]]:
    """Returns the rollback, and what could not be put back as it was."""
    rollback = all_rollbacks(actor=actor).filter(id=rollback_id).first()
    if rollback is None:
        raise NotFound("No such rollback.")
    changed = Memory.objects.filter(id__in=rollback.versions.values("memory"))
    withdrawn = rollback.withdrawn.filter(parent=None)

    def plan() -> list[Reversal]:
        return reversals_of(changed.all(), rollback.created_at, lambda v: v.rollback == rollback)

    embedded = _embed(plan())
    with revision(actor) as pending:
        _one_at_a_time()
        rollback.refresh_from_db()
        if rollback.undone_at is not None:
            raise Conflict("This rollback has been undone already.")
        _lock(changed | withdrawn)
        pending.rollback, reversals = rollback, plan()
        kept = {r.memory: "Changed by someone else since." for r in reversals if r.kept}
        kept |= _reverse(pending, reversals, "undo_rollback", embedded)
        for memory in (reversal.memory for reversal in reversals if reversal.changes):
            if hold := rollback.lifted_holds.get(str(memory.id)):
                pending.amend(memory, "hold", {"hold": hold | {"since_version": memory.version}})
        standing = Rollback.objects.filter(undone_at=None, created_at__gt=rollback.created_at)
        for memory in withdrawn.order_by("id"):
            author = memory.agent_id.removesuffix(DELETED)
            covering = standing.filter(agent_id=author, since__lte=memory.created_at)
            if later := covering.first():
                pending.amend(memory, "withdraw", {"withdrawn_by_id": later.id})
                kept[memory] = f"Rollback {later.id} covers it too."
            elif would_duplicate(memory, {"withdrawn_by_id": None}):
                kept[memory] = SAID_AGAIN
            else:
                pending.amend(memory, "restore", {"withdrawn_by_id": None})
        Keystone.objects.filter(withdrawn_by=rollback.id).update(withdrawn_by=None)
        for part in PARTS.values():
            part.put_back(pending, rollback)
        rollback.undone_at = pending.now
        rollback.save()
        pending.note(audit.Event("undo", "rollback", rollback.id, {"agent_id": rollback.agent_id}))
    return rollback, kept


def _one_at_a_time() -> None:
    Lock.of_table("memory_rollback").take()


def _lock(memories: QuerySet[Memory]) -> None:
    list(memories.order_by("id").select_for_update(no_key=True).values_list("id"))


def _touched(impact: Impact) -> set[UUID]:
    return {memory.id for memory in impact.withdrawn} | {r.memory.id for r in impact.reversals}


def _embed(reversals: Iterable[Reversal]) -> dict[str, Passages]:
    texts = {r.changes["content"] for r in reversals if "content" in r.changes}
    passages = {text: Passages(text) for text in texts}
    embed_passages(list(passages.values()))
    return passages


def _reverse(
    pending: Revision, reversals: list[Reversal], action: str, embedded: dict[str, Passages]
) -> dict[Memory, str]:
    kept = {}
    for reversal in list(reversals):
        if would_duplicate(reversal.memory, reversal.changes):
            kept[reversal.memory] = SAID_AGAIN
            reversals.remove(reversal)
        else:
            apply_reversal(pending, reversal, action, embedded)
    return kept


def _lift_holds(pending: Revision, rollback: Rollback, reversals: list[Reversal]) -> None:
    for memory in (reversal.memory for reversal in reversals if lifts_hold(reversal)):
        rollback.lifted_holds[str(memory.id)] = memory.hold
        pending.amend(memory, "release", {"hold": None})
    rollback.save(update_fields=["lifted_holds"])


def _keystones(agent_id: str, since: datetime) -> QuerySet[Keystone]:
    return Keystone.objects.filter(set_by__named=agent_id, updated_at__gte=since, withdrawn_by=None)


def _report(agent_id: str, since: datetime, impact: Impact) -> Report:
    readers: dict[str | None, Reader] = {}
    recalls = Recall.objects.filter(created_at__gte=since, memory_ids__overlap=list(impact.exposed))
    others = recalls.exclude(agent_id=agent_id).order_by("created_at")
    for reader_id, at, given in others.values_list(
        "agent_id", "created_at", "memory_ids"
    ).iterator():
        if read := {id for id in given if id in impact.exposed and impact.exposed[id].covers(at)}:
            reader = readers.setdefault(reader_id, Reader(reader_id, set(), at))
            reader.memory_ids |= read
            reader.last_read_at = at
    keystones = sorted(set(_keystones(agent_id, since).values_list("doc_id", flat=True)))
    parts = {name: part.names(agent_id, since) for name, part in PARTS.items()}
    return Report(impact, keystones, parts, list(readers.values()))

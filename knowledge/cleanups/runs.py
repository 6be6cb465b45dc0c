"""Starts, continues and undoes the runs that go over many memories."""

import time
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit import services as audit
from audit.changes.journal import ONE_AT_A_TIME, as_one, new_change
from audit.changes.keepers import Bookkeeping, Fields
from audit.models import Change, Kind
from core import jobs
from core.actor import Actor
from core.errors import Conflict, FleetloreError, Forbidden, NotFound, RateLimited
from governance import access
from governance.identity import act_as
from knowledge.cleanups.chores import Chore
from knowledge.cleanups.dreams import DREAM
from knowledge.cleanups.merges import CRYSTALLIZE
from knowledge.cleanups.readjudication import READJUDICATE
from knowledge.facts import rulings
from knowledge.insights.health import health_of
from memory.changes.undo import undo
from memory.models import RunKind, UpkeepRun
from memory.policy import NIGHTLY_JOB, SETTLE_JOB, upkeep_settings
from memory.writing.revising import Revision, revision

JOB = "continue_upkeep"
GROUP_JOB = "retry_upkeep_group"

_CHORES: dict[str, Chore] = {
    RunKind.CRYSTALLIZE: CRYSTALLIZE,
    RunKind.DREAM: DREAM,
    RunKind.READJUDICATE: READJUDICATE,
}
# After this a run lets other jobs go first.
_SECONDS_AT_ONCE = 1.0
_FOR_ALL = "A clean-up goes over a whole fleet"


def start_run(
    *,
    actor: Actor,
    kind: RunKind,
    dry_run: bool = False,
    fleet_id: str | None = None,
    seed_limit: int | None = None,
    trigger: str = "manual",
    wait: bool = False,
) -> UpkeepRun:
    """An agent's run reaches only what the agent may edit. With `wait`, no worker is needed."""
    access.permitted(actor, access.Action.EDIT)
    actor.require_no_user(_FOR_ALL)
    if fleet_id is not None:
        access.require_fleet_readable(actor, fleet_id)
    if kind is RunKind.DREAM and not dry_run:
        actor.require_may_add()
    asked = {"kind": kind, "dry_run": dry_run, "fleet_id": fleet_id, "agent_id": actor.agent_id}
    with transaction.atomic():
        run = UpkeepRun.objects.create(**asked, seed_limit=seed_limit, trigger=trigger)
        if not wait:
            jobs.enqueue(JOB, run_id=str(run.id))
        audit.record(actor, "create", "upkeep_run", run.id, **asked)
    while wait and not _advance(actor, run):
        pass
    return run


@jobs.handler(JOB, slow=True)
def continue_run(*, actor: Actor, run_id: str) -> None:
    run = UpkeepRun.objects.get(id=run_id)
    if run.completed_at is not None:
        return
    # A plan rests on what settling has found in the writes that came before it.
    is_early = jobs.is_waiting(SETTLE_JOB, since=run.started_at)
    if is_early or not _advance(act_as(actor, run.agent_id), run):
        jobs.enqueue(JOB, run_id=run_id)


def _advance(actor: Actor, run: UpkeepRun) -> bool:
    """True once the run is over."""
    chore, until = _CHORES[run.kind], time.monotonic() + _SECONDS_AT_ONCE
    try:
        if run.plan is None:
            run.plan = [list(map(str, group)) for group in chore.plan(actor, run)]
        while run.plan and time.monotonic() < until:
            run.plan[:1] = _work_or_set_aside(actor, run, run.plan[0])
        if not run.plan and run.kind == RunKind.CRYSTALLIZE:
            run.health = health_of(actor, run.fleet_id).model_dump(mode="json")
    except FleetloreError as refusal:
        # The agent has lost its rights, or the tenant has used up its plan.
        run.plan, run.error = [], refusal.message
    run.completed_at = None if run.plan else timezone.now()
    run.save()
    return run.completed_at is not None


def _work_or_set_aside(actor: Actor, run: UpkeepRun, group: list[str]) -> list[list[str]]:
    """Gives what takes the group's place in the plan."""
    try:
        _note(run, group, _work(actor, run, group))
    except (Forbidden, RateLimited):
        raise
    except Exception as error:
        if _CHORES[run.kind].is_divisible and len(group) > 1:
            return [group[: len(group) // 2], group[len(group) // 2 :]]
        # Every night's run will come to the same group.
        once = f"{run.kind} {run.dry_run} {min(group)} {max(group)}"
        jobs.set_aside(error, GROUP_JOB, once=once, upkeep_id=str(run.id), group=group)
    return []


def _work(actor: Actor, run: UpkeepRun, group: list[str]) -> list[dict[str, Any]]:
    with as_one(new_change(actor, Kind.CLEANUP, id=run.id, created_at=run.started_at)):
        changes = _CHORES[run.kind].work(actor, run, [UUID(id) for id in group])
    return [change.model_dump(mode="json") for change in changes]


def _note(run: UpkeepRun, group: list[str], changes: list[dict[str, Any]]) -> None:
    run.changes += changes
    run.checked += len(group)


@jobs.handler(GROUP_JOB)
def retry_group(*, actor: Actor, upkeep_id: str, group: list[str]) -> None:
    """What it changes is a part of its run, and is undone with that."""
    run = UpkeepRun.objects.get(id=upkeep_id)
    if run.status == "running":
        raise jobs.Postpone("It is tried again when the rest of its run is done.", alone=True)
    if run.undone_at is not None:
        return
    with transaction.atomic():
        changes = _work(act_as(actor, run.agent_id), run, group)
        # No sooner, since the work may wait for an LLM.
        ONE_AT_A_TIME.take()
        run.refresh_from_db()
        _note(run, group, changes)
        run.save(update_fields=["changes", "checked"])
        transaction.set_rollback(run.undone_at is not None)


@jobs.handler(NIGHTLY_JOB)
def tidy(*, actor: Actor) -> None:
    for kind in dict.fromkeys(upkeep_settings.current().nightly):
        start_run(actor=actor, kind=RunKind(kind), trigger="scheduled")


def all_runs(*, actor: Actor) -> QuerySet[UpkeepRun]:
    """An agent sees its own."""
    actor.require_no_user(_FOR_ALL)
    runs = UpkeepRun.objects.defer("plan").order_by("-id")
    if actor.agent is None:
        actor.require_tenant_admin()
        return runs
    access.require_unrestricted(actor)
    return runs.filter(agent_id=actor.agent_id)


def access_run(*, actor: Actor, run_id: UUID) -> UpkeepRun:
    if run := all_runs(actor=actor).filter(id=run_id).first():
        return run
    raise NotFound("No such run.")


def undo_run(*, actor: Actor, run_id: UUID) -> UpkeepRun:
    """Later changes are left alone. No later run does again what this one undoes."""
    access_run(actor=actor, run_id=run_id)
    with revision(actor, Kind.UNDO) as pending:
        run = UpkeepRun.objects.select_for_update(no_key=True).get(id=run_id)
        if run.dry_run or run.status == "undone":
            raise Conflict("This run was a dry one, or has been undone already.")
        if change := Change.objects.filter(id=run.id).first():
            undo(pending, change)
        else:
            end_with_its_change(pending, run.id)
    return access_run(actor=actor, run_id=run_id)


def end_with_its_change(pending: Revision, change_id: UUID) -> None:
    """For an undo of any change, which may be a run's."""
    if (run := UpkeepRun.objects.filter(id=change_id).first()) is None:
        return
    if run.status == "running":
        raise Conflict("This run is not over yet.")
    pending.set(run, "undo", {"standing": False})
    judged = [each["memory_id"] for each in run.changes if each["action"] == "adjudicate"]
    for memory in rulings.lock(list(map(UUID, judged))).values():
        # Or today's rules would at once give the same verdict again.
        pending.set(memory, "undo", {"status": memory.status})


class RunKeeper(Bookkeeping):
    def events(self, row: UpkeepRun, fields: Fields, action: str) -> list[audit.Event]:
        return [audit.Event(action, "upkeep_run", row.id)]

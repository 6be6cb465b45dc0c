"""Applies today's redaction policy to what is already stored, a batch for each job."""

from uuid import UUID

from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from audit import services as audit
from audit.changes.journal import ONE_AT_A_TIME
from core import jobs
from core.actor import Actor
from core.declarations import declaration, declared_models, name_in, written_rows
from core.errors import NotFound
from core.setbacks import reason_for
from core.tenancy import current_tenant
from governance.models import RedactionRun
from governance.screening import Screen
from lifecycle.redaction.masking import mask_rows
from tenants.holds import is_on_hold, require_no_hold

JOB = "apply_redaction"
_BATCH = 100


def _stores() -> dict[str, type[Model]]:
    """Visited by name, so versions come after the memories, whose edits may add to them."""
    return {name_in("redaction", m): m for m in declared_models() if declaration(m).masked}


@transaction.atomic
def start_run(*, actor: Actor, dry_run: bool) -> RedactionRun:
    actor.require_tenant_admin()
    if not dry_run:
        require_no_hold(current_tenant())
    run = RedactionRun.objects.create(dry_run=dry_run)
    jobs.enqueue(JOB, run_id=str(run.id), store=min(_stores()), after=None)
    audit.record(actor, "create", "redaction_run", run.id, dry_run=dry_run)
    return run


def latest_runs(*, actor: Actor) -> list[RedactionRun]:
    actor.require_tenant_admin()
    return list(RedactionRun.objects.order_by("-id")[:3])


def access_run(*, actor: Actor, run_id: UUID) -> RedactionRun:
    actor.require_tenant_admin()
    run = RedactionRun.objects.filter(id=run_id).first()
    if run is None:
        raise NotFound("No such run.")
    return run


@jobs.handler(JOB)
def continue_run(
    *, actor: Actor, run_id: str, store: str, after: str | None = None, ids: list[str] | None = None
) -> None:
    """Masks the next batch of a store or, with `ids`, rows of a batch that was set aside."""
    runs = RedactionRun.objects.filter(id=run_id)
    if not runs.get().dry_run and is_on_hold(current_tenant()):
        raise jobs.Postpone("The tenant is under a legal hold.", alone=True)
    run = runs.select_for_update().get()
    if ids is None:
        _next_batch(actor, run, store, after)
    else:
        _mask(actor, run, store, ids)
    # This job's own row has gone. Under the run's lock, only the last of several finds no other.
    if not run.jobs.exists():
        run.finished_at = timezone.now()
        audit.record(actor, "finish", "redaction_run", run.id, changed=run.changed)
    run.save()


def _next_batch(actor: Actor, run: RedactionRun, store: str, after: str | None) -> None:
    # A policy that cannot be applied to any text fails the run here, and not each row in turn.
    Screen("read").text("A plain sentence.")
    keys = written_rows(_stores()[store]).order_by("pk").values_list("pk", flat=True)
    ids = list(map(str, (keys.filter(pk__gt=after) if after else keys)[:_BATCH]))
    if ids:
        with jobs.set_aside_on_error(JOB, run_id=str(run.id), store=store, ids=ids):
            _mask(actor, run, store, ids)
    if len(ids) == _BATCH:
        jobs.enqueue(JOB, run_id=str(run.id), store=store, after=ids[-1])
    elif following := [name for name in _stores() if name > store]:
        jobs.enqueue(JOB, run_id=str(run.id), store=min(following), after=None)


def _mask(actor: Actor, run: RedactionRun, store: str, ids: list[str]) -> None:
    ONE_AT_A_TIME.take()
    rows = written_rows(_stores()[store]).filter(pk__in=ids).order_by("pk")
    batch = list(rows.select_for_update(no_key=True, of=["self"]))
    try:
        changed = mask_rows(actor, batch, dry_run=run.dry_run)
    except Exception as error:
        raise jobs.Failure(f"A row of {store} was not masked: {reason_for(error)}.") from error
    run.checked += len(batch)
    if changed:
        run.changed[store] = run.changed.get(store, 0) + changed

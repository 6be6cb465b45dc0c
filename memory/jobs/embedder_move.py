"""The jobs that move one tenant to the embedder that it has chosen, while the old one serves.

Each step compares what is stored with the setting as it is now, so the tenant may change its mind
at any time. A step commits with its successor, so a tenant never has two at once.
"""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import OperationalError, transaction
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from core import jobs, maintenance
from core.actor import Actor
from core.locks import Lock
from core.tenancy import current_tenant
from inference.embedding.local import MULTILINGUAL
from inference.embedding.survey import survey
from inference.errors import ModelUnavailable, Overloaded
from memory.indexing import choice, spaces, switching, vectors
from memory.indexing.choice import MOVE_JOB, PREPARE_JOB
from memory.indexing.spaces import Space
from memory.models import Embedding
from tenants.models import Tenant, VectorSpace
from tenants.settings import locked_tenant

_DELETE_BATCH = 5000
_CAUGHT_UP = "all"


@jobs.handler(PREPARE_JOB, slow=True)
def prepare(*, actor: Actor) -> None:
    """What no transaction should wait for: the model's download, and the tenant's new index."""
    tenant = current_tenant()
    try:
        row = _multilingual_space() if choice.wants_multilingual(tenant) else spaces.default_row()
        target = spaces.load(row.id, "background")
        target.embedder.fetch()
    except ModelUnavailable as error:
        raise jobs.Postpone(str(error), seconds=error.retry_after) from None
    switching.ensure_index(tenant, target)
    _go_on()


def _multilingual_space() -> VectorSpace:
    if row := choice.multilingual_space():
        return row
    embedder = MULTILINGUAL.ready()
    fields = {"embedder": spaces.stored_form(embedder), "survey": survey(embedder).model_dump()}
    with transaction.atomic():
        Lock.named("the multilingual space").take()
        return choice.multilingual_space() or VectorSpace.objects.create(**fields)


@jobs.handler(MOVE_JOB)
def move(*, actor: Actor, space: int | None = None, after: str | None = None) -> None:
    """`after` is the last passage that was embedded for `space`."""
    if not switching.try_to_step():
        raise jobs.Postpone("It waits for the operator's reembed, rebuild or restore.")
    tenant = current_tenant()
    tenant.refresh_from_db(fields=["settings", "vector_space"])
    row = choice.wanted_space()
    if row is None or not switching.has_index(row.id):
        jobs.enqueue(PREPARE_JOB)
    elif row.id == tenant.vector_space_id:
        _clear_away(tenant)
    else:
        try:
            _advance(tenant, spaces.load(row.id, "background"), after if space == row.id else None)
        except ModelUnavailable as error:
            raise jobs.Postpone(str(error), seconds=error.retry_after) from None


def _advance(tenant: Tenant, target: Space, after: str | None) -> None:
    # The switch is a step of its own, since it must wait for writers, and they for embedded rows.
    if after == _CAUGHT_UP:
        locked_tenant()
        if choice.wanted_space() == VectorSpace(id=target.id):
            switching.switch(tenant, target)
        # A search that began before the switch is still reading the old vectors.
        _go_on(run_after=timezone.now() + timedelta(seconds=settings.EMBEDDING_TIMEOUT + 1))
        return
    left = vectors.missing(target.id)
    batch = list((left.filter(id__gt=after) if after else left)[: vectors.BATCH])
    refusals = vectors.fill_in(target, batch, outages=(Overloaded,)) if batch else {}
    if len(refusals) == vectors.BATCH:
        raise jobs.Failure(f"The embedder refuses every passage. {refusals[batch[0]]}")
    if len(batch) == vectors.BATCH:
        _go_on(space=target.id, after=str(batch[-1].id))
    else:
        _go_on(space=target.id, after=_CAUGHT_UP)


def _clear_away(tenant: Tenant) -> None:
    """The vectors of every other space, and then their indexes."""
    stale = Embedding.objects.exclude(space=tenant.vector_space_id)
    if stale.filter(memory__in=stale.values("memory")[:_DELETE_BATCH]).delete()[0]:
        _go_on()
        return
    maintenance.give_way()
    try:
        for other in VectorSpace.objects.exclude(id=tenant.vector_space_id):
            maintenance.execute(f"DROP INDEX IF EXISTS {spaces.index_name(other.id)}")
    except OperationalError as error:
        if not isinstance(error.__cause__, LockNotAvailable):
            raise
        raise jobs.Postpone("The old index is still being read.") from None


def _go_on(**arguments: Any) -> None:
    jobs.enqueue(MOVE_JOB, once=MOVE_JOB, **arguments)

"""Changing the embedder: new vectors are built beside the old, while the old ones serve.

Every step looks at what is stored to see what is left, so a run that was killed just starts again.
This moves the whole server, but for tenants that have made a choice of their own (`choice.py`).
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import sleep

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django_tenants.utils import tenant_context

from audit import services as audit
from core import jobs
from core.actor import Actor, Credential
from core.errors import Conflict
from core.locks import Lock
from core.maintenance import execute
from core.models import Job
from core.sql import sql
from inference.embedding.base import Embedder
from inference.embedding.survey import Survey, signature_of, survey
from inference.errors import ModelUnavailable, Overloaded
from memory.indexing import choice, spaces, vectors
from memory.indexing.spaces import Space
from memory.models import Embedding, Memory
from tenants.models import Tenant, VectorSpace

Progress = Callable[[int], object]

_ATTEMPTS = 6
_DELETE_BATCH = 5000
_ONE_AT_A_TIME = Lock.of_table("tenants_vectorspace")
_STEPS = Lock.named("steps of tenants to another embedder")


def follow_settings(wanted: Embedder) -> VectorSpace | None:
    """At a start. Gives the space in use if it is another model's, and so takes a switch to leave.

    A model's new address or key holds at once, as does another model while nothing is stored.
    """
    default = spaces.default_row()
    in_use = spaces_in_use()
    if default.survey is None:
        VectorSpace.objects.filter(id=default.id).update(embedder=spaces.stored_form(wanted))
        spaces.load(default.id, "write" if wanted.is_remote else "background")
        return None
    try:
        if wanted.is_remote:
            signature_of(wanted, "write")
    except ModelUnavailable:
        if other := next((row for row in in_use if not _is_alike(row, wanted)), None):
            return other
        window = {"max_tokens": wanted.max_tokens or default.embedder["max_tokens"]}
        default.embedder = spaces.stored_form(wanted) | window
        default.save(update_fields=["embedder"])
        raise

    target = space_for(wanted)
    other = in_use.exclude(id=target.id).first()
    if other is None or sum(Memory.objects.exists() for _ in _each_tenant()):
        return other
    with alone():
        switch_to(target, lambda _: None)
        drop_all_but(target, grace=0)
    return None


def spaces_in_use() -> QuerySet[VectorSpace]:
    """But for what a tenant has chosen, or is leaving by itself."""
    moving = Job.objects.filter(kind__in=choice.JOBS).values("tenant")
    tenants = Tenant.objects.exclude(id__in=choice.tenants_wanting_multilingual())
    of_tenants = tenants.exclude(id__in=moving).values("vector_space")
    return VectorSpace.objects.filter(Q(is_default=True) | Q(id__in=of_tenants))


def space_for(wanted: Embedder) -> Space:
    """The space, finished or not, whose vectors are this embedder's; failing that, a new one."""
    embedder = wanted.ready()
    found = survey(embedder)
    rows = VectorSpace.objects.filter(survey__isnull=False).order_by("-is_default")
    row = next((row for row in rows if is_space_of(row, embedder, found)), None) or VectorSpace()
    row.embedder = spaces.stored_form(embedder)
    # The first signature stays, or a model could drift away in small steps.
    row.survey = found.model_dump() | ({"signature": row.survey["signature"]} if row.survey else {})
    row.save(update_fields=["embedder", "survey"] if row.pk else None)
    return spaces.from_row(row)


def is_space_of(row: VectorSpace, embedder: Embedder, found: Survey) -> bool:
    return _is_alike(row, embedder) and spaces.from_row(row).survey.is_of(found.signature)


def _is_alike(row: VectorSpace, wanted: Embedder) -> bool:
    """As far as can be told without asking the model."""
    stored = spaces.embedder_of(row)
    return (stored.name, stored.prefix("write")) == (wanted.name, wanted.prefix("write"))


@contextmanager
def alone() -> Iterator[None]:
    if not _ONE_AT_A_TIME.try_to_take(until_released=True):
        raise Conflict("Another `fleetlore reembed` is running.")
    try:
        _STEPS.take_until_released()
        yield
    finally:
        _STEPS.release()
        _ONE_AT_A_TIME.release()


def try_to_step() -> bool:
    """For one transaction of a tenant's own move. False while a command is `alone`."""
    return _STEPS.try_to_take(shared=True)


def passages_left(target: Space) -> int:
    return sum(vectors.missing(target.id).count() for _ in _each_follower())


def switch_to(target: Space, progress: Progress) -> None:
    """A passage that the new embedder refuses is left to a job, which names it if it still does."""
    refusals = [each for tenant in _each_follower() for each in _build(tenant, target, progress)]
    if len(refusals) > vectors.BATCH:
        _require_most_embedded(target, refusals)
    with transaction.atomic():
        VectorSpace.objects.filter(is_default=True).update(is_default=False)
        VectorSpace.objects.filter(id=target.id).update(is_default=True)
    for tenant in _each_follower():
        if tenant.vector_space_id != target.id:
            _build(tenant, target, progress)
            switch(tenant, target)
            _build(tenant, target, progress)


def _require_most_embedded(target: Space, refusals: list[vectors.Refusal]) -> None:
    embedded = sum(Embedding.objects.filter(space=target.id).count() for _ in _each_tenant())
    if len(refusals) > embedded:
        message = f"Most passages got no vector. {refusals[0]}"
        raise ModelUnavailable(message, fix="See the provider's own log.")


def drop_all_but(target: Space, *, grace: float | None = None) -> None:
    """What a tenant has chosen stays too, also if it is not there yet."""
    others = list(VectorSpace.objects.exclude(id=target.id).values_list("id", flat=True))
    if not others:
        return
    # A search that began before the switch is still reading the old vectors.
    sleep(settings.EMBEDDING_TIMEOUT + 1 if grace is None else grace)
    needed = set()
    for tenant in _each_tenant():
        kept = {row.id for row in (tenant.vector_space, choice.wanted_space()) if row}
        for other in {*others} - kept:
            execute(f"DROP INDEX CONCURRENTLY IF EXISTS {spaces.index_name(other)}")
        stale = Embedding.objects.exclude(space__in=kept)
        while stale.filter(memory__in=stale.values("memory")[:_DELETE_BATCH]).delete()[0]:
            pass
        needed |= kept
    VectorSpace.objects.filter(id__in={*others} - needed).delete()


def has_index(space_id: int) -> bool:
    """In the current tenant, and finished."""
    valid = "SELECT FROM pg_index WHERE indexrelid = to_regclass({name}) AND indisvalid"
    return bool(sql(valid, name=spaces.index_name(space_id)).rows())


def ensure_index(tenant: Tenant, target: Space) -> None:
    if not has_index(target.id):
        # One whose building was cut short.
        schema = connection.ops.quote_name(tenant.schema_name)
        execute(f"DROP INDEX CONCURRENTLY IF EXISTS {schema}.{target.index_name}")
        target.create_index(tenant, concurrently=True)


def _build(tenant: Tenant, target: Space, progress: Progress) -> list[vectors.Refusal]:
    """The index comes first, so that all work done is kept and the progress shown is all of it."""
    ensure_index(tenant, target)
    left = vectors.missing(target.id)
    batch = list(left[: vectors.BATCH])
    refusals: list[vectors.Refusal] = []
    while batch:
        refusals += _patiently(target, batch).values()
        progress(len(batch))
        # A short batch has caught up with the writers, who would otherwise keep this going.
        is_full = len(batch) == vectors.BATCH
        batch = list(left.filter(id__gt=batch[-1].id)[: vectors.BATCH]) if is_full else []
    return refusals


def _patiently(target: Space, batch: list[Memory]) -> dict[Memory, vectors.Refusal]:
    """The old vector goes with the switch, so trouble that is said to pass is waited for."""
    for attempt in range(_ATTEMPTS - 1):
        try:
            return vectors.fill_in(target, batch, outages=(Overloaded,))
        except ModelUnavailable as error:
            sleep(error.retry_after or 2**attempt)
    return vectors.fill_in(target, batch, outages=(Overloaded,))


@transaction.atomic
def switch(tenant: Tenant, target: Space) -> None:
    vectors.hold_writers()
    Tenant.objects.filter(pk=tenant.pk).update(vector_space=target.id)
    # For what was refused, or written in the last moment should this process not live to embed it.
    jobs.enqueue(vectors.EMBED_JOB)
    actor = Actor(Credential.SYSTEM, tenant_id=tenant.slug)
    detail = {"model": target.embedder.model, "dimensions": target.survey.dimensions}
    audit.record(actor, "update", "embedder", target.id, **detail)


def _each_tenant() -> Iterator[Tenant]:
    for tenant in Tenant.objects.order_by("id"):
        with tenant_context(tenant):
            yield tenant


def _each_follower() -> Iterator[Tenant]:
    """One that is still on its way to its own choice follows too, or the old model had to stay."""
    for tenant in _each_tenant():
        if not choice.wants_multilingual(tenant) or tenant.vector_space != choice.wanted_space():
            yield tenant

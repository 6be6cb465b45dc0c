"""Which embedder a tenant wants: the server's, or the multilingual one.

The setting is only the wish. `memory/jobs/embedder_move.py` brings the tenant's vectors there.
"""

from typing import Literal

from django.db.models import QuerySet

from core import jobs
from core.actor import Actor
from core.models import Job
from core.schema import Input, Output
from core.tenancy import current_tenant
from inference.embedding.local import MULTILINGUAL
from memory.indexing import spaces, vectors
from tenants.models import Tenant, VectorSpace
from tenants.settings import Section

PREPARE_JOB, MOVE_JOB = JOBS = "prepare_embedder", "move_to_embedder"

Choice = Literal["server", "multilingual"]


class EmbedderSettings(Input):
    model: Choice = "server"
    """The tenant's embedder. A change holds once every memory has its new vector."""


class EmbedderState(Output):
    model: str
    """The one that searches use now."""
    moving_to: Choice | None = None
    passages_left: int | None = None
    """Null until the new model is ready to run."""
    error: str | None = None
    """What holds the move up."""


def start_move() -> None:
    """From the beginning, though what is already embedded stays. A running step is not awaited."""
    idle = _own_jobs().select_for_update(skip_locked=True)
    Job.objects.filter(pk__in=idle.values("pk")).delete()
    jobs.enqueue(PREPARE_JOB)


embedder_settings = Section("embedder", EmbedderSettings, on_change=lambda _: start_move())


def wants_multilingual(tenant: Tenant) -> bool:
    return bool(tenant.settings.get(embedder_settings.name, {}).get("model") == "multilingual")


def tenants_wanting_multilingual() -> QuerySet[Tenant]:
    tenants: QuerySet[Tenant] = Tenant.objects.all()
    return tenants.filter(settings__contains={embedder_settings.name: {"model": "multilingual"}})


def multilingual_space() -> VectorSpace | None:
    """All tenants that want it share one, which may be the server's own."""
    local = VectorSpace.objects.filter(embedder__provider="local", survey__isnull=False)
    rows = local.order_by("-is_default", "id")
    return next((row for row in rows if spaces.embedder_of(row).name == MULTILINGUAL.name), None)


def wanted_space() -> VectorSpace | None:
    """None if the model has yet to be fetched and surveyed."""
    if wants_multilingual(current_tenant()):
        return multilingual_space()
    return VectorSpace.objects.filter(is_default=True, survey__isnull=False).first()


def describe(*, actor: Actor) -> EmbedderState:
    actor.require_tenant_admin()
    state, wanted = EmbedderState(model=str(current_tenant().vector_space)), wanted_space()
    job = _own_jobs().order_by("-last_error").first()
    if job and (wanted is None or wanted.id != spaces.current_id()):
        state.moving_to, state.error = embedder_settings.current().model, job.last_error or None
        state.passages_left = vectors.missing(wanted.id).count() if wanted else None
    return state


def resume_after_restore() -> None:
    """A backup has only the vectors that were in use, and none of a model's files."""
    if wants_multilingual(current_tenant()) or _own_jobs().exists():
        start_move()


def _own_jobs() -> QuerySet[Job]:
    return Job.objects.filter(tenant=current_tenant(), kind__in=JOBS)

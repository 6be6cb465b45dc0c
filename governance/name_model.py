"""Fetches the model for names and places for a tenant, and then applies what it chose for them.

All tenants share one model, and any tenant's admin may start its download. Nobody can choose what
is fetched, it is fetched once, and it changes nothing for a tenant that has not asked for it.
"""

from collections.abc import Mapping
from typing import Literal

from django.db import transaction
from django.db.models import QuerySet

from audit import services as audit
from core import jobs
from core.actor import Actor
from core.models import Job
from core.schema import Output
from core.tenancy import current_tenant
from governance.policy import PiiPolicy, governance_settings
from inference import names
from inference.names import download
from tenants.models import Tenant
from tenants.settings import change_settings

_JOB = "fetch_name_model"
_WAITING = "The model for names and places is being fetched."


class NameModel(Output):
    status: Literal["absent", "waiting", "downloading", "converting", "retrying", "failed", "ready"]
    """It is `waiting` for a worker, before the download and again before `actions` are applied."""
    received_bytes: int = 0
    total_bytes: int = 0
    error: str | None = None
    actions: dict[str, str] = {}
    """What joins the tenant's `governance.pii.actions` once the model is ready."""

    @property
    def is_under_way(self) -> bool:
        return self.status not in ("absent", "failed", "ready")


def describe(*, actor: Actor) -> NameModel:
    actor.require_tenant_admin()
    job = _own_job().first()
    if job is None:
        return NameModel(status="ready" if names.is_installed() else "absent")
    state = NameModel(status="waiting", actions=job.arguments["actions"])
    latest = None if names.is_installed() else download.latest(names.model_folder())
    if job.failed_at:
        state.status, state.error = "failed", job.last_error
    elif latest and not latest.failure:
        state.received_bytes, state.total_bytes = latest.received, latest.size
        state.status = "converting" if 0 < latest.size == latest.received else "downloading"
    elif latest or job.last_error not in ("", _WAITING):
        state.status, state.error = "retrying", latest.failure if latest else job.last_error
    return state


@transaction.atomic
def fetch(*, actor: Actor, actions: Mapping[str, str]) -> NameModel:
    """Replaces the tenant's earlier request. A download that is under way goes on."""
    actor.require_tenant_admin()
    actor.require_writable()
    _own_job().delete()
    download.forget_failure(names.model_folder())
    jobs.enqueue(_JOB, once=_JOB, actions=dict(actions))
    audit.record(actor, "fetch", "name_model", download.MODEL, actions=dict(actions))
    return describe(actor=actor)


@transaction.atomic
def withdraw(*, actor: Actor) -> None:
    """The tenant's request, if it has one. A download that is under way goes on."""
    actor.require_tenant_admin()
    if _own_job().delete()[0]:
        audit.record(actor, "cancel", "name_model", download.MODEL)


def is_needed_by_a_tenant() -> bool:
    sections = Tenant.objects.values_list(f"settings__{governance_settings.name}__pii", flat=True)
    # Without compiling every tenant's patterns, of which a bad one would stop the server's start.
    policies = (PiiPolicy.model_validate(pii | {"patterns": []}) for pii in sections if pii)
    return any(policy.needs_model for policy in policies)


def _own_job() -> QuerySet[Job]:
    return Job.objects.filter(tenant=current_tenant(), kind=_JOB)


@jobs.handler(_JOB)
def _follow_download(*, actor: Actor, actions: dict[str, str]) -> None:
    """Each download that fails or is killed costs one attempt."""
    if names.is_installed():
        if actions:
            change_settings(actor=actor, changes={"governance": {"pii": {"actions": actions}}})
        return
    folder = names.model_folder()
    if (latest := download.latest(folder)) and latest.failure:
        download.forget_failure(folder)
        raise jobs.Failure(latest.failure)
    try:
        download.start(folder)
    except OSError as error:
        raise jobs.Failure(download.UNWRITABLE) from error
    raise jobs.Postpone(_WAITING, alone=True)

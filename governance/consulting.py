"""The one way to an LLM: only redacted text goes out, metered, within the tenant's budget."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from django.conf import settings
from django.core.cache import cache
from django.db import transaction
from pydantic import Field, StrictBool

from audit import services as audit
from core import jobs
from core.actor import Actor, Credential
from core.schema import Input
from core.tenancy import current_tenant
from governance import provider_trouble
from governance.screening import Screen
from inference import configured, llm
from inference.errors import BadAnswer, ModelUnavailable, OverBudget, Rejected, TimedOut
from tenants import backlog
from tenants.limits import LLM_METERS, Meter, meter_now, plan_limit, used_this_month
from tenants.providers import own_tiers
from tenants.settings import Section


class LlmSettings(Input):
    enabled: StrictBool = True
    """With false, none of this tenant's text goes to any LLM."""
    tokens_per_month: Annotated[int, Field(strict=True, ge=0, lt=2**63)] | None = None
    """The tenant's own budget. With the server's LLM, it can only lower the operator's."""


llm_settings = Section("llm", LlmSettings, on_change=lambda _: backlog.hurry())

# Half of the web threads at most, so that a slow LLM can never leave searches without one.
_waiting_requests = threading.Semaphore(max(settings.WEB_THREADS // 2, 1))


def tiers() -> llm.Tiers | None:
    if not llm_settings.current().enabled:
        return None
    return own_tiers() or configured.llm_tiers()


def monthly_budget() -> int:
    planned, own = plan_limit("llm_tokens_per_month"), llm_settings.current().tokens_per_month
    allowed: int = settings.LLM_TOKENS_PER_MONTH if planned is None else planned
    if own is None:
        return allowed
    return own if current_tenant().llm_providers else min(own, allowed)


def consult(
    task: llm.Task[llm.Shape], text: str, *, timeout: float, suspect_text: bool = False
) -> llm.Shape:
    """The answer is in the task's shape, and no more to be trusted than any other input."""
    if (providers := tiers()) is None:
        raise ModelUnavailable("No LLM is set.")
    try:
        return llm.ask(
            providers.in_order(task.tier),
            task,
            Screen("send").text(text),
            timeout=timeout,
            spend=lambda tokens: meter_now(Meter(f"llm_{task.purpose}_tokens"), tokens),
            budget=monthly_budget() - used_this_month(*LLM_METERS),
            suspect_text=suspect_text,
            report=provider_trouble.note,
        )
    except OverBudget:
        _record_spent_budget()
        raise


@transaction.atomic
def _record_spent_budget() -> None:
    """Once a day, since waiting jobs meet it again and again."""
    tenant = current_tenant()
    if cache.add(f"budget-spent-{tenant.schema_name}", True, 86_400):
        detail = {"code": "QUOTA_EXCEEDED", "quota": "llm_tokens_per_month"}
        actor = Actor(Credential.SYSTEM, tenant_id=tenant.slug)
        audit.record(actor, "refuse", "request", None, **detail)


def consult_in_job(task: llm.Task[llm.Shape], text: str) -> llm.Shape:
    """An outage or a spent budget is waited out. Bad answers use up the job's attempts.

    So do timeouts, since each holds a worker for long, and may be billed but never metered.
    So does an error that comes again, if the provider answers other text meanwhile.
    """
    try:
        return consult(task, text, timeout=settings.LLM_TIMEOUT, suspect_text=jobs.was_put_off())
    except (BadAnswer, Rejected, TimedOut) as error:
        raise jobs.Failure(str(error)) from None
    except ModelUnavailable as error:
        raise jobs.Postpone(str(error), seconds=error.retry_after) from None


@contextmanager
def in_request() -> Iterator[None]:
    if not _waiting_requests.acquire(blocking=False):
        raise ModelUnavailable("Too many requests are waiting for an LLM.")
    try:
        yield
    finally:
        _waiting_requests.release()

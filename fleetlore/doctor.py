"""Tries each configured model as the server would use it, and looks over the stored data."""

import functools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django_tenants.utils import tenant_context

from inference import configured, llm
from inference.embedding.survey import signature_of, survey
from inference.endpoints import Endpoint
from inference.errors import BadAnswer, ModelUnavailable, Rejected
from lifecycle.recovery import drift
from memory.indexing import spaces, switching
from memory.jobs.enrichment import LABEL
from tenants.models import Tenant
from tenants.providers import own_tiers

_SAMPLE = "We decided to move the nightly backup to 02:00, since it slowed the evening reports."


@dataclass(frozen=True)
class Finding:
    subject: str
    is_sound: bool
    message: str
    fix: str = ""


def examine_data() -> Iterator[Finding]:
    if not _has_data():
        fix = "Check --data-dir and DATABASE_URL. Before the first start, pass --only models."
        yield Finding("Data", False, "No server has used this database.", fix)
        return
    is_sound = True
    for fault in drift.faults():
        is_sound = False
        yield Finding(fault.subject, False, fault.message, fault.fix)
    if is_sound:
        yield Finding("Data", True, "Schemas, indexes, erasures and audit logs are in order.")


def examine_models() -> Iterator[Finding]:
    yield _checked("Embedder", _embedder)
    yield _checked("Reranker", _reranker)
    yield _checked("Entailment model", _entailment)
    try:
        tiers = configured.llm_tiers()
    except ImproperlyConfigured as error:
        yield Finding("LLM", False, str(error))
    else:
        yield from _llms("", tiers) if tiers else [Finding("LLM", True, "None is set.")]
    for tenant in Tenant.objects.exclude(llm_providers={}).order_by("slug") if _has_data() else ():
        with tenant_context(tenant):
            own = own_tiers()
        yield from _llms(f" of tenant {tenant.slug}", own) if own else []


def _has_data() -> bool:
    """Settings can be tried before the first start."""
    return Tenant._meta.db_table in connection.introspection.table_names()


def _checked(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, check())
    except ImproperlyConfigured as error:
        return Finding(subject, False, str(error))
    except Rejected as error:
        # It was sent only our own samples, so what it says can be shown.
        return Finding(subject, False, f"{error} It says: {error.reason[:300]!r}", error.fix)
    except ModelUnavailable as error:
        return Finding(subject, False, str(error), error.fix)


def _embedder() -> str:
    wanted = configured.embedder()
    if wanted.is_remote:
        signature_of(wanted, "query")
    embedder = wanted.ready()
    found = survey(embedder)
    started = time.perf_counter()
    signature_of(embedder, "query")
    took = _since(started)
    in_use = switching.spaces_in_use().filter(survey__isnull=False)
    for row in in_use if _has_data() else ():
        if not switching.is_space_of(row, embedder, found):
            message = f"{embedder} works, but stored vectors are from {spaces.embedder_of(row)}."
            raise ModelUnavailable(message, fix=spaces.REEMBED)
    return (
        f"{embedder}: {found.dimensions} dimensions, {embedder.max_tokens} tokens a part, {took}."
    )


def _reranker() -> str:
    if (reranker := configured.reranker()) is None:
        return "None is set."
    reranker.fetch()
    texts = [_SAMPLE, *["The cafeteria on the third floor serves soup on Tuesdays."] * 19]
    reranker.log_odds("warm up", texts[:1], timeout=30)
    started = time.perf_counter()
    odds = reranker.log_odds("When do backups run?", texts, timeout=settings.RERANK_TIMEOUT)
    if odds[0] <= odds[1]:
        raise BadAnswer(f"{reranker} prefers an unrelated text.", fix="Name a reranking model.")
    return f"{reranker}: {len(texts)} texts in {_since(started)}."


def _entailment() -> str:
    if (model := configured.entailment()) is None:
        return "It is off, so rules alone find contradictions."
    model.fetch()
    kept = model.staleness("Backups run at night.", "Backups are encrypted.")
    started = time.perf_counter()
    changed = model.staleness("Backups run at night.", "Backups now run at noon.")
    if not (kept or 0) < 0.5 < (changed or 0):
        fix = "Delete its converted file, or set ENTAILMENT_MODEL to off."
        raise BadAnswer(f"{model} misjudges plain sentences.", fix=fix)
    return f"{model}: a pair of sentences in {_since(started)}."


def _llms(whose: str, tiers: llm.Tiers) -> Iterator[Finding]:
    for role, endpoint in vars(tiers).items():
        if endpoint is not None:
            yield _checked(f"LLM ({role}){whose}", functools.partial(_llm, role, endpoint))


def _llm(role: str, endpoint: Endpoint) -> str:
    started = time.perf_counter()
    llm.ask([endpoint], LABEL, _SAMPLE, timeout=settings.LLM_TIMEOUT, spend=lambda _: None)
    message = f"{endpoint}: answered in the schema, in {_since(started)}."
    if role == "fast" and time.perf_counter() - started > settings.LLM_BRIEF_TIMEOUT:
        message += " /recall will not wait so long for a brief: raise LLM_BRIEF_TIMEOUT."
    return message


def _since(started: float) -> str:
    return f"{(time.perf_counter() - started) * 1000:,.0f} ms"

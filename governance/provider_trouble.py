"""How each LLM's last call failed, kept where every process sees it until a call succeeds."""

from datetime import datetime
from typing import NamedTuple

from django.core.cache import cache
from django.utils import timezone

from core.digests import private_digest
from inference.endpoints import Endpoint
from inference.errors import ModelUnavailable, OverBudget

_KEPT_SECONDS = 7 * 86_400


class Trouble(NamedTuple):
    at: datetime
    message: str
    fix: str


def note(endpoint: Endpoint, error: ModelUnavailable | None) -> None:
    if error is None:
        cache.delete(_key(endpoint))
    elif not isinstance(error, OverBudget):
        # A fix names the host, and the server's is not for a tenant to know.
        fix = error.fix if endpoint.from_tenant else "Tell this server's operator."
        cache.set(_key(endpoint), (timezone.now(), str(error), fix), _KEPT_SECONDS)


def of(endpoint: Endpoint | None) -> Trouble | None:
    noted = endpoint and cache.get(_key(endpoint))
    return Trouble(*noted) if noted else None


def _key(endpoint: Endpoint) -> str:
    """It covers the API key, so a provider that has been put right starts afresh."""
    return f"trouble-{private_digest('provider', endpoint.model_dump_json())}"

"""A tenant's own LLM endpoints. A key goes in, and never comes out again but to its endpoint."""

from contextlib import suppress
from typing import Any, Literal

import httpx2
from django.db import transaction

from audit import services as audit
from core import outbound
from core.actor import Actor
from core.encryption import decrypt, encrypt
from core.errors import Conflict, Invalid, NotFound
from core.tenancy import current_tenant
from inference.endpoints import Endpoint, ReasoningEffort
from inference.llm import Tiers
from tenants import backlog
from tenants.models import Tenant

Role = Literal["fast", "strong", "fallback"]


def own_tiers() -> Tiers | None:
    endpoints = {
        role: Endpoint(**fields | {"api_key": decrypt(fields["api_key"])}, from_tenant=True)
        for role, fields in current_tenant().llm_providers.items()
    }
    return Tiers(**endpoints) if endpoints else None


def set_provider(
    *,
    actor: Actor,
    role: Role,
    base_url: str,
    model: str,
    api_key: str,
    reasoning_effort: ReasoningEffort | None,
) -> None:
    """Replaces all of it, so that a stored key cannot be turned towards another address."""
    actor.require_tenant_admin()
    actor.require_writable()
    try:
        # Only to say so early. Every request checks again, since a name can change its address.
        with suppress(OSError, UnicodeError):
            outbound.public_addresses(base_url)
    except outbound.PrivateAddress as error:
        raise Invalid.field("base_url", f"It {error}") from None
    with transaction.atomic():
        providers = _locked_providers()
        if role != "fast" and "fast" not in providers:
            raise Conflict("Set the fast provider first.")
        providers[role] = {
            "base_url": base_url,
            "model": model,
            "api_key": encrypt(api_key),
            "reasoning_effort": reasoning_effort,
        }
        _save(providers)
        backlog.hurry()
        audit.record(
            actor, "update", "llm_provider", role, model=model, host=httpx2.URL(base_url).host
        )


@transaction.atomic
def remove_provider(*, actor: Actor, role: Role) -> None:
    actor.require_tenant_admin()
    providers = _locked_providers()
    if providers.pop(role, None) is None:
        raise NotFound(f"This tenant has no {role} provider of its own.")
    if role == "fast" and providers:
        raise Conflict(f"Remove {' and '.join(providers)} first.")
    _save(providers)
    audit.record(actor, "delete", "llm_provider", role)


def _locked_providers() -> dict[str, Any]:
    row = Tenant.objects.select_for_update(no_key=True).get(pk=current_tenant().pk)
    return dict(row.llm_providers)


def _save(providers: dict[str, Any]) -> None:
    current_tenant().llm_providers = providers
    current_tenant().save(update_fields=["llm_providers"])

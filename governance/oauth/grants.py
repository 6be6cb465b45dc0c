"""Giving a client an agent's rights, and ending that."""

import json
from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django_tenants.utils import tenant_context
from oauth2_provider.models import Grant as Code

from audit import services as audit
from core.actor import Actor, Credential
from core.errors import Conflict, Forbidden
from core.tenancy import current_tenant
from governance.agents import access_agent
from governance.oauth.authorization_request import AuthorizationRequest
from governance.oauth.credentials import code_for
from governance.screening import Screen
from governance.users import enrol_users
from tenants import keys
from tenants.models import ApiKey, KeyKind
from tenants.people.members import may_issue_keys
from tenants.people.models import Person

_CODE_LASTS = timedelta(minutes=2)


@transaction.atomic
def grant(
    *,
    actor: Actor,
    asked: AuthorizationRequest,
    agent_id: str,
    read_only: bool,
    user_id: str | None,
) -> str:
    """Returns the authorization code. The key lapses with it, unless the client takes tokens."""
    tenant, client_id = current_tenant(), asked.client.client_id
    label = Screen("write").fields({"label": asked.client_name})["label"]
    # This locks the person's role, so that a second click waits here for the first.
    if actor.person is None or not may_issue_keys(actor.person, tenant):
        raise Forbidden("This needs the tenant's admin role.", code="ADMIN_REQUIRED")
    user = actor.serving(user_id).user
    terms: dict[str, object] = {
        "agent_id": agent_id,
        "user_key": user.key if user else None,
        "read_only": read_only or not asked.may_write,
        "audience": asked.audience,
    }
    request = [tenant.pk, actor.person, client_id, asked.code_challenge, asked.callback.state]
    # With a prefix it is the digest of no secret, so the key cannot be presented.
    digest = f"oauth_{keys.digest_of(json.dumps(request))}"
    if earlier := ApiKey.objects.filter(digest=digest).first():
        return _code_again(earlier, terms)
    enrol_users([user])
    access_agent(actor, agent_id, for_update=True)
    key = ApiKey.objects.create(
        kind=KeyKind.AGENT,
        tenant=tenant,
        label=label,
        digest=digest,
        key_prefix=digest[:12],
        oauth_client_id=client_id,
        granted_by=actor.person,
        expires_at=timezone.now() + _CODE_LASTS,
        **terms,
    )
    Code.objects.create(
        code=keys.digest_of(code_for(key.id)),
        application=asked.client,
        user=Person.objects.get(email=actor.person),
        expires=key.expires_at,
        redirect_uri=asked.callback.uri,
        scope="read" if key.read_only else "read write",
        code_challenge=asked.code_challenge,
        code_challenge_method=Code.CODE_CHALLENGE_S256,
        resource=asked.resources,
    )
    audit.record(actor, "create", "key", key.id, kind=key.kind, **terms)
    return code_for(key.id)


def _code_again(key: ApiKey, terms: Mapping[str, object]) -> str:
    is_same = all(getattr(key, name) == value for name, value in terms.items())
    is_unspent = Code.objects.filter(code=keys.digest_of(code_for(key.id))).exists()
    if not (is_same and is_unspent and key.is_usable):
        raise Conflict("You have already answered this request. To change it, connect again.")
    return code_for(key.id)


def locked_key(key_id: UUID) -> ApiKey | None:
    """The grant's key, while it is usable."""
    key = ApiKey.objects.select_for_update().filter(id=key_id).first()
    return key if key and key.is_usable else None


def end_grant(key: ApiKey, reason: str) -> None:
    with tenant_context(key.tenant):
        keys.end_key(Actor(Credential.SYSTEM), key, reason=reason)

from datetime import datetime, timedelta
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import Field, StrictBool
from rest_framework.views import APIView

from core.actor import Actor, Trust
from core.api.endpoint import endpoint
from core.schema import Label, Moment, Name, TenantInput, TenantOutput, UserId
from governance.agents import provision_agent
from governance.api.agents import TrustLevel
from governance.screening import Screen
from governance.users import user_id_of
from tenants import keys
from tenants.models import ApiKey, KeyKind


class NewKey(TenantInput):
    label: Label | None = None
    expires_at: Moment | None = None
    read_only: StrictBool = False

    def terms(self) -> dict[str, Any]:
        named = {"label", "display_name", "expires_at", "read_only"}
        return Screen("write").fields(self.model_dump(include=named))


class NewAgentKey(NewKey):
    agent_id: Name
    display_name: Label | None = None
    initial_trust: TrustLevel = 1
    initial_fleet: Name | None = None
    user_id: UserId | None = None
    """Binds the key to this end user. It then lasts an hour, or up to a day with `expires_at`."""


class Rotation(TenantInput):
    grace_seconds: Annotated[int, Field(strict=True, ge=0, le=7 * 86_400)] = 0
    """How long the old key goes on working."""
    expires_at: Moment | None = None
    """Of the new key; null for never. Left out, it lasts as long as the old one was issued for."""


class AgentKeysQuery(TenantInput):
    agent_id: Name | None = None


class KeyReply(TenantOutput):
    id: UUID
    agent_id: str | None
    label: str | None
    read_only: bool
    key_prefix: str
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    user_id: str | None = None
    """The end user that it is bound to."""
    oauth_client_id: str | None = None
    """Set if this is an OAuth grant. `label` is then the name that the client gave itself."""
    granted_by: str | None = None
    """The person who consented to the grant."""
    audience: str | None = None
    """The path at and under which the grant's tokens work."""

    @classmethod
    def of(cls, key: ApiKey) -> Self:
        return cls.model_validate(key).model_copy(update={"user_id": user_id_of(key.user_key)})


class IssuedKeyReply(KeyReply):
    raw_key: str
    """Shown only here; the server keeps a hash."""


class ProvisionedReply(IssuedKeyReply):
    agent_row_created: bool
    """False if the agent existed, in which case it kept its trust and fleet."""
    trust_level: int
    fleet_id: str | None


def _issued(issued: keys.IssuedKey) -> dict[str, Any]:
    return KeyReply.of(issued.key).model_dump() | {"raw_key": issued.raw}


class ProvisionView(APIView):
    @endpoint("provision_agent_key", status=201)
    def post(self, actor: Actor, body: NewAgentKey) -> ProvisionedReply:
        """Issue a key for an agent, registering the agent if it is new."""
        agent, issued, created = provision_agent(
            actor=actor,
            agent_id=body.agent_id,
            trust=Trust(body.initial_trust),
            fleet_id=body.initial_fleet,
            user_id=body.user_id,
            **body.terms(),
        )
        return ProvisionedReply(
            **_issued(issued),
            agent_row_created=created,
            trust_level=agent.trust_level,
            fleet_id=agent.fleet_id,
        )


class AgentKeysView(APIView):
    @endpoint("list_agent_keys")
    def get(self, actor: Actor, query: AgentKeysQuery) -> list[KeyReply]:
        """Agents' keys, revoked and expired ones included."""
        found = keys.tenant_keys(actor=actor, kind=KeyKind.AGENT)
        if query.agent_id is not None:
            found = found.filter(agent_id=query.agent_id)
        return [KeyReply.of(key) for key in found]


class TenantKeysView(APIView):
    @endpoint("list_tenant_keys")
    def get(self, actor: Actor) -> list[KeyReply]:
        """The tenant's own keys, revoked and expired ones included."""
        found = keys.tenant_keys(actor=actor, kind=KeyKind.TENANT)
        return [KeyReply.of(key) for key in found]

    @endpoint("issue_tenant_key", status=201)
    def post(self, actor: Actor, body: NewKey) -> IssuedKeyReply:
        """Issue another tenant key. With the operator's key, this replaces a lost one."""
        issued = keys.issue_key(actor=actor, **body.terms())
        return IssuedKeyReply(**_issued(issued))


def views_of_one_key(kind: KeyKind) -> tuple[type[APIView], type[APIView]]:
    class RevokeView(APIView):
        @endpoint(f"revoke_{kind}_key", status=204)
        def delete(self, actor: Actor, key_id: UUID) -> None:
            """Revoke a key, at once and for good."""
            keys.revoke_key(actor=actor, kind=kind, key_id=key_id)

    class RotateView(APIView):
        @endpoint(f"rotate_{kind}_key", status=201)
        def post(self, actor: Actor, key_id: UUID, body: Rotation) -> IssuedKeyReply:
            """Replace a key with a new one for the same holder."""
            grace = timedelta(seconds=body.grace_seconds)
            expiry = body.model_dump(include={"expires_at"}, exclude_unset=True)
            issued = keys.rotate_key(actor=actor, kind=kind, key_id=key_id, grace=grace, **expiry)
            return IssuedKeyReply(**_issued(issued))

    return RevokeView, RotateView

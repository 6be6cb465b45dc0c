from typing import Literal

from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.outbound import WebAddress
from core.schema import Label, Output, TenantInput, TenantOutput
from governance import consulting
from inference.endpoints import OPENAI, ApiKey, Endpoint, ReasoningEffort
from tenants import providers
from tenants.limits import LLM_METERS, used_this_month


class NewProvider(TenantInput):
    base_url: WebAddress = OPENAI
    model: Label
    api_key: ApiKey = ""
    reasoning_effort: ReasoningEffort | None = None
    """How much a reasoning model thinks. If left out, the model's own default."""


class Provider(Output):
    owner: Literal["tenant", "server"]
    model: str
    base_url: str | None
    """Null for the server's."""
    has_api_key: bool
    reasoning_effort: ReasoningEffort | None


class LlmReply(TenantOutput):
    providers: dict[providers.Role, Provider]
    """Those in force. The tenant's own take the place of all of the server's."""
    tokens_per_month: int
    tokens_used: int
    """This month. `/usage` has them by purpose and day."""


def _provider(endpoint: Endpoint) -> Provider:
    return Provider(
        owner="tenant" if endpoint.from_tenant else "server",
        model=endpoint.model,
        base_url=endpoint.base_url if endpoint.from_tenant else None,
        has_api_key=bool(endpoint.api_key),
        reasoning_effort=endpoint.reasoning_effort,
    )


def _state(actor: Actor) -> LlmReply:
    actor.require_tenant_admin()
    roles = vars(tiers) if (tiers := consulting.tiers()) else {}
    return LlmReply.model_validate(
        {
            "providers": {role: _provider(each) for role, each in roles.items() if each},
            "tokens_per_month": consulting.monthly_budget(),
            "tokens_used": used_this_month(*LLM_METERS),
        }
    )


class LlmView(APIView):
    @endpoint("get_llm")
    def get(self, actor: Actor) -> LlmReply:
        """Which LLMs this tenant uses, and how much of its budget."""
        return _state(actor)


class ProviderView(APIView):
    @endpoint("set_llm_provider")
    def put(self, actor: Actor, role: providers.Role, body: NewProvider) -> LlmReply:
        """Use an OpenAI-compatible endpoint of the tenant's own. Its key is never shown again."""
        providers.set_provider(actor=actor, role=role, **body.model_dump(exclude={"tenant_id"}))
        return _state(actor)

    @endpoint("remove_llm_provider", status=204)
    def delete(self, actor: Actor, role: providers.Role) -> None:
        """Stop using one of the tenant's own endpoints, and forget its key."""
        providers.remove_provider(actor=actor, role=role)

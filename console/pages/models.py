from typing import Any, get_args

from django import forms
from django.http import HttpResponse

from console.forms import Amendment, Form, any_of
from console.pages.policies import SettingsPage, number, switch
from console.views import FormPage
from core.errors import NotFound
from core.models import Job
from core.schema import validated
from core.tenancy import current_tenant
from governance import consulting, provider_trouble
from governance.api.llm import NewProvider
from inference import configured
from inference.endpoints import OPENAI, ReasoningEffort
from memory.indexing import choice
from memory.indexing.vectors import EMBED_JOB
from tenants import providers
from tenants.settings import change_settings

_ROLES = get_args(providers.Role)


class ModelsForm(Amendment):
    llm__enabled = switch("Redacted text may go to an LLM", "Everything works without one.")
    llm__tokens_per_month = number(
        "LLM tokens a month", "Leave it empty for the operator's budget.", least=0
    )
    enrichment__enabled = switch(
        "Label new memories", "With a type and, given an LLM, a summary and tags."
    )
    enrichment__split_into_facts = switch("Have an LLM draw facts from long memories")
    search__semantic_mode = forms.ChoiceField(
        label="While the embedder is down, search",
        choices={"degraded_allowed": "Matches keywords only", "required": "Fails"},
    )


class Models(SettingsPage):
    tab = "models"
    template = "console/policies/models.html"
    form_class = ModelsForm

    def context(self) -> dict[str, Any]:
        tiers = providers.own_tiers() or consulting.tiers()
        endpoints = {role: getattr(tiers, role, None) for role in _ROLES}
        embedding = Job.objects.filter(tenant=current_tenant(), kind=EMBED_JOB)
        return super().context() | {
            "embedder": choice.describe(actor=self.actor),
            "is_multilingual": choice.wants_multilingual(current_tenant()),
            "has_reranker": configured.reranker() is not None,
            "providers": [
                (role, each, provider_trouble.of(each)) for role, each in endpoints.items()
            ],
            "embedder_trouble": embedding.exclude(last_error="").order_by("id").last(),
        }


class UseMultilingual(FormPage):
    title = "Use the multilingual embedder"
    section = "redaction"
    intro = (
        "It finds memories by their meaning in some fifty languages, and across them. It runs on "
        "this server, and takes about twice as long for each text as the default one. The first "
        "tenant to choose it starts a download of 480 MB. Every memory is then embedded again in "
        "the background. Search and writes go on meanwhile, and you can go back at any time."
    )
    submit = "Switch"
    model: choice.Choice = "multilingual"

    def back(self) -> str:
        return self.url("models")

    def act(self, form: Form) -> HttpResponse:
        change_settings(actor=self.actor, changes={"embedder": {"model": self.model}})
        return self.done("Chosen. Search uses it once every memory is embedded.", self.back())


class UseServerEmbedder(UseMultilingual):
    title = "Use the server's embedder"
    intro = (
        "Every memory is embedded again in the background. If the server's embedder is an outside "
        "service, their redacted text is sent there. Search and writes go on meanwhile."
    )
    model = "server"


class ProviderForm(Amendment):
    base_url = forms.CharField(
        label="Base URL", initial=OPENAI, help_text="Any OpenAI-compatible endpoint."
    )
    model = forms.CharField()
    api_key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="It is stored encrypted and never shown again, so give it with each change.",
    )
    reasoning_effort = forms.ChoiceField(
        required=False,
        choices=any_of(get_args(ReasoningEffort), "The model's default"),
        help_text="How much a reasoning model thinks. Less is faster, and takes fewer tokens.",
    )


class OfAProvider(FormPage):
    section = "redaction"

    def load(self) -> None:
        self.role = self.kwargs["role"]
        if self.role not in _ROLES:
            raise NotFound("No such tier.")
        self.title = f"The tenant's own {self.role} LLM"

    def back(self) -> str:
        return self.url("models")


class SetProvider(OfAProvider):
    form_class = ProviderForm
    intro = "The tenant's own LLMs take the place of all of the server's."

    def initial(self) -> dict[str, Any]:
        own = getattr(providers.own_tiers(), self.role, None)
        return own.model_dump(include={"base_url", "model", "reasoning_effort"}) if own else {}

    def act(self, form: Form) -> HttpResponse:
        fields = validated(NewProvider, form.given()).model_dump(exclude={"tenant_id"})
        providers.set_provider(actor=self.actor, role=self.role, **fields)
        return self.done("Saved.", self.back())


class RemoveProvider(OfAProvider):
    intro = "Fleetlore stops using it, and forgets its key."
    submit = "Remove"
    is_dangerous = True

    def act(self, form: Form) -> HttpResponse:
        providers.remove_provider(actor=self.actor, role=self.role)
        return self.done("Removed.", self.back())

from typing import Annotated, Literal

from pydantic import Field
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import TenantInput, Text, few_entries
from governance import name_model
from governance.name_model import NameModel
from governance.policy import Handling, PiiPolicy
from governance.previewing import SampleResult, preview


class Sample(TenantInput):
    text: Annotated[str, Text(200_000)]
    policy: PiiPolicy | None = None
    """A policy to try, in place of the tenant's `governance.pii`."""


class PreviewView(APIView):
    @endpoint("preview_redaction", changes=False)
    def post(self, actor: Actor, body: Sample) -> SampleResult:
        """What a policy makes of a text. Nothing is stored."""
        return preview(actor=actor, text=body.text, policy=body.policy)


class NameModelWish(TenantInput):
    actions: Annotated[
        dict[Literal["person", "location"], Handling], Field(max_length=2), few_entries(2)
    ]
    """These join the tenant's `governance.pii.actions` once the model is ready. It may be empty."""


class NameModelView(APIView):
    @endpoint("get_name_model")
    def get(self, actor: Actor) -> NameModel:
        """Whether the server has the model for names and places, and how far its download is."""
        return name_model.describe(actor=actor)

    @endpoint("fetch_name_model", status=202)
    def post(self, actor: Actor, body: NameModelWish) -> NameModel:
        """Fetch the model for names and places in the background. It is safe to repeat."""
        actions = {str(kind): action for kind, action in body.actions.items()}
        return name_model.fetch(actor=actor, actions=actions)

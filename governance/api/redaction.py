from typing import Annotated

from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import TenantInput, Text
from governance.policy import PiiPolicy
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

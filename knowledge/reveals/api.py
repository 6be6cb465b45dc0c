from uuid import UUID

from django.urls import path
from rest_framework.response import Response
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import ForUser, TenantInput
from governance.identity import act_as
from knowledge.reveals.services import Revealed, RevealRequest, reveal
from memory.parameters import Acting


class RevealBody(RevealRequest, TenantInput, ForUser):
    pass


class RevealView(APIView):
    @endpoint("reveal_memory", changes=False, replies={200: Revealed})
    def post(self, actor: Actor, memory_id: UUID, query: Acting, body: RevealBody) -> Response:
        """The values behind a memory's placeholders, of those that are in the vault. Audited."""
        revealed = reveal(actor=act_as(actor, query.agent_id), memory_id=memory_id, request=body)
        return Response(revealed, headers={"Cache-Control": "no-store"})


urlpatterns = [path("memories/<memory_id>/reveal", RevealView.as_view())]

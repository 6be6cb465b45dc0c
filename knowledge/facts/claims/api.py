from uuid import UUID

from django.urls import path
from rest_framework.response import Response
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.paging import ByCursor, newest
from core.schema import Label, Output
from governance import access
from governance.identity import act_as
from knowledge.facts.claims.replies import (
    ClaimReply,
    access_claim,
    describe_claims,
    readable_claims,
)
from knowledge.facts.claims.statements import Assertion, state_claim
from memory.api.writes import Authored, author_of
from memory.models import Status
from memory.parameters import Acting


class NewClaim(Assertion, Authored):
    pass


class ClaimsQuery(ByCursor, Acting):
    subject: Label | None = None
    predicate: Label | None = None
    status: Status | None = None


class ClaimPage(Output):
    items: list[ClaimReply]
    next_cursor: str | None


class ClaimsView(APIView):
    @endpoint("list_claims")
    def get(self, actor: Actor, query: ClaimsQuery) -> ClaimPage:
        """Claims with their evidence, newest first."""
        actor = act_as(actor, query.agent_id)
        wanted = {
            "subject__iexact": query.subject,
            "memory__predicate__iexact": query.predicate,
            "memory__status": query.status,
        }
        found = readable_claims(actor, access.Action.BROWSE)
        claims, cursor = newest(found.filter(**{k: v for k, v in wanted.items() if v}), query)
        return ClaimPage(items=describe_claims(actor, claims), next_cursor=cursor)

    @endpoint("state_claim", replies={200: ClaimReply, 201: ClaimReply})
    def post(self, actor: Actor, body: NewClaim) -> Response:
        """Claim a fact, citing its exact words. If it stands already, it gains evidence: 200."""
        author = author_of(actor, body)
        claim, is_new = state_claim(actor=author, assertion=body, fleet_id=body.fleet_id)
        return Response(describe_claims(author, [claim])[0], status=201 if is_new else 200)


class ClaimView(APIView):
    @endpoint("get_claim")
    def get(self, actor: Actor, claim_id: UUID, query: Acting) -> ClaimReply:
        """One claim, with its evidence."""
        actor = act_as(actor, query.agent_id)
        return describe_claims(actor, [access_claim(actor, claim_id)])[0]


urlpatterns = [
    path("claims", ClaimsView.as_view()),
    path("claims/<claim_id>", ClaimView.as_view()),
]

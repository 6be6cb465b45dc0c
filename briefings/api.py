from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from django.urls import path
from pydantic import AfterValidator, Field
from rest_framework.views import APIView

from briefings.digests import Period, digest_of
from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Moment, Name, Output, TenantOutput
from governance.identity import act_as
from memory.parameters import Acting


def _has_a_week_before(until: datetime) -> datetime:
    if until < datetime(1970, 1, 1, tzinfo=UTC):
        raise ValueError("Must be in 1970 or later")
    return until


class DigestQuery(Acting):
    agent_id: Name | None = None
    """The agent whose rights apply and, without `written_by` or `fleet_id`, also the author."""
    fleet_id: Name | None = None
    written_by: Name | None = None
    """The agent that the digest is about."""
    period: Period = "day"
    until: Annotated[Moment, AfterValidator(_has_a_week_before)] | None = None
    """When the period ends. Now, if left out."""
    limit: Annotated[int, Field(ge=0, le=100)] = 5
    """How many items each section cites."""


class DigestCitation(Output):
    text: str
    """The first 300 characters of a memory or of a skill's description, or a question."""
    at: datetime
    memory_id: UUID | None
    skill: str | None
    agent_id: str | None
    fleet_id: str | None
    status: str | None
    perhaps_replaced_by: UUID | None
    times: int | None
    """How often a gap was asked."""


class DigestItem(DigestCitation):
    replaced_by: DigestCitation | None


class DigestSection(Output):
    name: str
    """facts, changes, decisions, failures, skills or, for administrators, gaps."""
    label: str
    count: int
    is_capped: bool
    """Whether there are more than were counted."""
    items: list[DigestItem]


class DigestReply(TenantOutput):
    period: Period
    since: datetime
    until: datetime
    fleet_id: str | None
    agent_id: str | None
    sections: list[DigestSection]


class DigestsView(APIView):
    @endpoint("get_digest")
    def get(self, actor: Actor, query: DigestQuery) -> DigestReply:
        """What was learned in a day or a week, as far as the caller may read it. No LLM is used."""
        digest = digest_of(
            act_as(actor, query.agent_id),
            agent_id=query.written_by or (None if query.fleet_id else query.agent_id),
            **query.model_dump(include={"fleet_id", "period", "until", "limit"}),
        )
        return DigestReply.model_validate(digest)


urlpatterns = [path("digests", DigestsView.as_view())]

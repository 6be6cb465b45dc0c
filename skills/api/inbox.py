from typing import Annotated, Literal, Self

from django.db.models import QuerySet
from pydantic import Field, WithJsonSchema, model_validator
from rest_framework.views import APIView

from audit.changes.doors import PREVIEWED
from core.actor import Actor
from core.api.endpoint import endpoint
from core.paging import Offset, page
from core.schema import Label, Name, Output, TenantInput, TenantOutput, Text
from skills import inbox, selectors
from skills.models import SkillVersion, Status
from skills.policy import Days
from skills.replies import SkillCard, cards_of
from skills.schemas import Slug, Summary

Reason = Annotated[str, Text(2000)]
Number = Annotated[int, Field(ge=1, le=10**9)]
Long = Annotated[str, Text(4 * 1024 * 1024)]

# Spelt out, since the name Status in the OpenAPI schema is a memory's.
_Status = Annotated[Status, WithJsonSchema({"type": "string", "enum": Status.values})]


class CardPage(TenantInput):
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    offset: Offset = 0
    include_content: bool = False


class InboxQuery(CardPage):
    fleet_id: Name | None = None
    status: Literal["staged", "stale", "active", "quarantined", "rejected", "deprecated"] | None = (
        None
    )
    """`active` means served, but never approved. If left out, it is the first three."""


class VersionsQuery(CardPage):
    compare_with: Number | None = None
    """The version from which each `diff` is worked out."""


class Inbox(TenantOutput):
    fleet_id: str | None
    count: int
    truncated: bool
    items: list[SkillCard]


class Review(TenantInput):
    content_hash: Label | None = None
    """Of the card as it was read. If it has changed since, the answer is 409."""

    def card(self, slug: str) -> inbox.Card:
        return inbox.Card(slug, self.content_hash)


class SkillEdit(Review):
    content: Long | None = None
    description: Long | None = None
    summary: Summary | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.content or self.description or self.summary):
            raise ValueError("Give at least one of content, description and summary")
        return self


class Restoration(Review):
    version: Number | None = None
    """If left out, the latest."""


class Deferral(Review):
    reason: Reason | None = None


class Quarantine(Review):
    reason: Reason


class Rejection(Quarantine):
    cooloff_days: Days | None = None


class Decided(Output):
    slug: str
    previous_status: _Status
    new_status: _Status
    detail: str
    version: int
    content_hash: str


def _decided(decision: inbox.Decision) -> Decided:
    version = decision.version
    until = f", with a cool-off until {version.quiet_until:%Y-%m-%d}" if version.quiet_until else ""
    return Decided(
        slug=version.skill.doc_id,
        previous_status=Status(decision.previous_status),
        new_status=Status(version.status),
        detail=f"Version {version.number} is {version.status}{until}.",
        version=version.number,
        content_hash=version.content_hash,
    )


def _cards(
    actor: Actor,
    versions: QuerySet[SkillVersion],
    query: CardPage,
    base: SkillVersion | None = None,
) -> tuple[list[SkillCard], bool]:
    """One page, and whether more follow."""
    listed = page(versions.select_related(None).only("id"), query.limit, offset=query.offset)
    shown = versions.filter(id__in=[version.id for version in listed.items])
    return cards_of(actor, shown, with_content=query.include_content, base=base), listed.has_more


class InboxView(APIView):
    @endpoint("list_skills_inbox")
    def get(self, actor: Actor, query: InboxQuery) -> Inbox:
        """The skills that wait for a person, oldest first, with the deferred ones last."""
        statuses = [query.status] if query.status else inbox.TO_REVIEW
        waiting = inbox.list_cards(actor=actor, statuses=statuses, fleet_id=query.fleet_id)
        listed, truncated = _cards(actor, waiting, query)
        return Inbox(fleet_id=query.fleet_id, count=len(listed), truncated=truncated, items=listed)


class VersionsView(APIView):
    @endpoint("list_skill_versions")
    def get(self, actor: Actor, slug: Slug, query: VersionsQuery) -> list[SkillCard]:
        """Every version of a skill, newest first."""
        number = query.compare_with
        base = selectors.access_version(actor, slug, number) if number else None
        return _cards(actor, selectors.history(actor, slug), query, base)[0]


class ApproveView(APIView):
    @endpoint("approve_skill", wrapper=PREVIEWED)
    def post(self, actor: Actor, slug: Slug, body: Review) -> Decided:
        """Serve a staged or stale skill, in place of the version before."""
        return _decided(inbox.approve(actor=actor, card=body.card(slug)))


class EditView(APIView):
    @endpoint("edit_skill", wrapper=PREVIEWED)
    def post(self, actor: Actor, slug: Slug, body: SkillEdit) -> Decided:
        """Change a waiting or a served skill. The new version is scanned, and needs approval."""
        changes = body.model_dump(include={"content", "description", "summary"})
        return _decided(inbox.edit(actor=actor, card=body.card(slug), **changes))


class DeferView(APIView):
    @endpoint("defer_skill", wrapper=PREVIEWED)
    def post(self, actor: Actor, slug: Slug, body: Deferral) -> Decided:
        """Move a skill to the end of the inbox."""
        return _decided(inbox.defer(actor=actor, card=body.card(slug), reason=body.reason))


class QuarantineView(APIView):
    @endpoint("quarantine_skill", wrapper=PREVIEWED)
    def post(self, actor: Actor, slug: Slug, body: Quarantine) -> Decided:
        """Set a skill aside as dangerous."""
        return _decided(inbox.quarantine(actor=actor, card=body.card(slug), reason=body.reason))


class RejectView(APIView):
    @endpoint("reject_skill", wrapper=PREVIEWED)
    def post(self, actor: Actor, slug: Slug, body: Rejection) -> Decided:
        """Turn a skill down. For `cooloff_days`, the same is not proposed again."""
        why = body.model_dump(include={"reason", "cooloff_days"})
        return _decided(inbox.reject(actor=actor, card=body.card(slug), **why))


class RestoreView(APIView):
    @endpoint("restore_skill", wrapper=PREVIEWED)
    def post(self, actor: Actor, slug: Slug, body: Restoration) -> Decided:
        """Put a rejected, quarantined, retired or earlier version back in the inbox."""
        return _decided(inbox.restore(actor=actor, card=body.card(slug), number=body.version))

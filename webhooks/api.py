from datetime import datetime
from typing import Annotated
from uuid import UUID

from django.urls import path
from pydantic import Field
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.outbound import WebAddress
from core.paging import ByCursor, newest
from core.schema import Output, TenantInput
from webhooks import services
from webhooks.models import DeliveryStatus, EventType, Format

Events = Annotated[list[EventType], Field(min_length=1, max_length=50)]


class WebhookBody(TenantInput):
    url: WebAddress


class Subscription(WebhookBody):
    events: Events = list(EventType)
    format: Format | None = None
    """Left out, it is `slack` for a URL of Slack's, and otherwise `json`."""


class SubscriptionChange(TenantInput):
    events: Events | None = None
    format: Format | None = None


class SubscriptionReply(Output):
    id: UUID
    destination: str
    """The URL's host and its last characters. The whole may be a secret, and is never shown."""
    events: list[EventType]
    format: Format
    created_at: datetime


class NewSubscription(SubscriptionReply):
    secret: str
    """Shown only here."""


class DeliveriesQuery(ByCursor, TenantInput):
    pass


class DeliveryReply(Output):
    id: UUID
    message_id: str
    """As the header `webhook-id` has it."""
    type: str
    count: int
    """How many events it tells of."""
    status: DeliveryStatus
    attempts: int
    result: str
    """Of the last attempt."""
    created_at: datetime
    due_at: datetime
    attempted_at: datetime | None


class DeliveryPage(Output):
    items: list[DeliveryReply]
    next_cursor: str | None


class WebhookReply(Output):
    url: str


class NewWebhook(WebhookReply):
    secret: str
    """Shown only here."""


class WebhooksView(APIView):
    @endpoint("list_webhooks")
    def get(self, actor: Actor) -> list[SubscriptionReply]:
        """The tenant's webhooks."""
        return list(map(SubscriptionReply.model_validate, services.all_webhooks(actor=actor)))

    @endpoint("add_webhook", status=201)
    def post(self, actor: Actor, body: Subscription) -> NewSubscription:
        """Tell a URL of what waits or has happened, signed with a new secret."""
        webhook, secret = services.add_webhook(
            actor=actor, url=body.url, events=body.events, format=body.format
        )
        return NewSubscription(**dict(SubscriptionReply.model_validate(webhook)), secret=secret)


class WebhookView(APIView):
    @endpoint("change_webhook")
    def patch(self, actor: Actor, webhook_id: UUID, body: SubscriptionChange) -> SubscriptionReply:
        """Change what a webhook is told of, or in what format."""
        webhook = services.change_webhook(
            actor=actor, webhook_id=webhook_id, events=body.events, format=body.format
        )
        return SubscriptionReply.model_validate(webhook)

    @endpoint("remove_webhook", status=204)
    def delete(self, actor: Actor, webhook_id: UUID) -> None:
        """Remove a webhook, with its deliveries."""
        services.remove_webhook(actor=actor, webhook_id=webhook_id)


class TestView(APIView):
    @endpoint("test_webhook", status=202)
    def post(self, actor: Actor, webhook_id: UUID) -> DeliveryReply:
        """Send a message of the type `webhook.test`."""
        return DeliveryReply.model_validate(services.send_test(actor=actor, webhook_id=webhook_id))


class DeliveriesView(APIView):
    @endpoint("list_deliveries")
    def get(self, actor: Actor, webhook_id: UUID, query: DeliveriesQuery) -> DeliveryPage:
        """A webhook's deliveries, newest first."""
        deliveries = services.deliveries_of(actor=actor, webhook_id=webhook_id)
        items, cursor = newest(deliveries, query)
        return DeliveryPage.model_validate({"items": items, "next_cursor": cursor})


class ResendView(APIView):
    @endpoint("resend_delivery", status=202)
    def post(self, actor: Actor, webhook_id: UUID, delivery_id: UUID) -> DeliveryReply:
        """Send a message again, now, under the same `webhook-id`."""
        delivery = services.resend(actor=actor, webhook_id=webhook_id, delivery_id=delivery_id)
        return DeliveryReply.model_validate(delivery)


class SkillsWebhookView(APIView):
    @endpoint("get_skills_webhook")
    def get(self, actor: Actor) -> WebhookReply:
        """The URL that is told of skills that wait for review. Prefer `GET /webhooks`."""
        return WebhookReply.model_validate(services.skills_webhook(actor=actor))

    @endpoint("set_skills_webhook")
    def put(self, actor: Actor, body: WebhookBody) -> NewWebhook:
        """Tell a URL of each skill that waits for review. Prefer `POST /webhooks`."""
        made = services.set_skills_webhook(actor=actor, url=body.url)
        return NewWebhook(url=body.url, secret=made.secret)

    @endpoint("remove_skills_webhook", status=204)
    def delete(self, actor: Actor) -> None:
        """Stop telling that URL. Prefer `DELETE /webhooks/{webhook_id}`."""
        services.remove_webhook(actor=actor, webhook_id=services.skills_webhook(actor=actor).id)


urlpatterns = [
    path("webhooks", WebhooksView.as_view()),
    path("webhooks/<webhook_id>", WebhookView.as_view()),
    path("webhooks/<webhook_id>/test", TestView.as_view()),
    path("webhooks/<webhook_id>/deliveries", DeliveriesView.as_view()),
    path("webhooks/<webhook_id>/deliveries/<delivery_id>/resend", ResendView.as_view()),
    path("skills/webhook", SkillsWebhookView.as_view()),
]

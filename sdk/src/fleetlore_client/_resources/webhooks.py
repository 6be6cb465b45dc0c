import builtins
from typing import Literal

from fleetlore_client import results
from fleetlore_client._calls import C, Resource, call, paged
from fleetlore_client._requests import Pages, Request, by_cursor, segment

Event = Literal[
    "skill.staged",
    "skill.stale",
    "skill.quarantined",
    "memory.held",
    "conflict.opened",
    "erasure.completed",
    "agent.rolled_back",
    "quota.reached",
]
Format = Literal["json", "slack"]


class Webhooks(Resource[C]):
    @call
    def create(
        self, url: str, *, events: builtins.list[Event] | None = None, format: Format | None = None
    ) -> Request[results.NewWebhook]:
        """Tell a URL of these events, or of all. The reply alone has the signing secret."""
        chosen = {} if events is None else {"events": events}
        return Request("POST", "/webhooks", body={"url": url, "format": format, **chosen})

    @call
    def list(self) -> Request[builtins.list[results.Webhook]]:
        """The tenant's webhooks."""
        return Request("GET", "/webhooks")

    @call
    def update(
        self,
        webhook_id: str,
        *,
        events: builtins.list[Event] | None = None,
        format: Format | None = None,
    ) -> Request[results.Webhook]:
        """Change what a webhook is told of, or in what format."""
        body = {"events": events, "format": format}
        return Request("PATCH", f"/webhooks/{segment(webhook_id)}", body=body, idempotent=True)

    @call
    def delete(self, webhook_id: str) -> Request[None]:
        """Remove a webhook, with its deliveries."""
        return Request("DELETE", f"/webhooks/{segment(webhook_id)}")

    @call
    def test(self, webhook_id: str) -> Request[results.Delivery]:
        """Send a message of the type `webhook.test`."""
        return Request("POST", f"/webhooks/{segment(webhook_id)}/test")

    @paged
    def deliveries(self, webhook_id: str, *, page_size: int = 100) -> Pages[results.Delivery]:
        """A webhook's deliveries, newest first."""
        path, query = f"/webhooks/{segment(webhook_id)}/deliveries", {"limit": page_size}
        return Pages(Request("GET", path, query=query, pick="items"), by_cursor)

    @call
    def resend(self, webhook_id: str, delivery_id: str) -> Request[results.Delivery]:
        """Send a message again, now."""
        path = f"/webhooks/{segment(webhook_id)}/deliveries/{segment(delivery_id)}/resend"
        return Request("POST", path)

"""Webhooks and their deliveries."""

from datetime import datetime

from fleetlore_client.results._base import Result


class Webhook(Result):
    id: str
    destination: str
    """The URL's host and its last characters."""
    events: list[str]
    format: str
    created_at: datetime


class NewWebhook(Webhook):
    secret: str
    """Shown only here."""


class Delivery(Result):
    id: str
    message_id: str
    type: str
    count: int
    status: str
    attempts: int
    result: str
    created_at: datetime
    due_at: datetime
    attempted_at: datetime | None

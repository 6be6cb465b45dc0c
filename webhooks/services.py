"""A tenant's webhooks and their deliveries, for its administrators.

Each change is audited before it is made: the outbox locks these rows under the chain's lock, so
the other order could deadlock.
"""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit import services as audit
from core import outbound
from core.actor import Actor
from core.encryption import encrypt
from core.errors import Conflict, Invalid, NotFound
from webhooks import outbox, sending
from webhooks.events import Event
from webhooks.models import SKILL_TYPES, TEST, Delivery, DeliveryStatus, EventType, Format, Webhook

MOST_WEBHOOKS = 10
_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")


class Made(NamedTuple):
    webhook: Webhook
    secret: str
    """It is never shown again."""


def all_webhooks(*, actor: Actor) -> QuerySet[Webhook]:
    actor.require_tenant_admin()
    return Webhook.objects.order_by("created_at")


def access_webhook(*, actor: Actor, webhook_id: UUID) -> Webhook:
    if webhook := all_webhooks(actor=actor).filter(id=webhook_id).first():
        return webhook
    raise NotFound("No such webhook.")


def skills_webhook(*, actor: Actor) -> Webhook:
    if webhook := all_webhooks(actor=actor).filter(is_for_skills=True).first():
        return webhook
    raise NotFound("No webhook is set.")


def add_webhook(
    *, actor: Actor, url: str, events: Sequence[EventType], format: Format | None
) -> Made:
    _require_callable(actor, url)
    host, secret = urlsplit(url).hostname, sending.new_secret()
    webhook = Webhook(
        sealed_url=encrypt(url),
        secret=encrypt(secret),
        format=format or (Format.SLACK if host in _SLACK_HOSTS else Format.JSON),
        events=_in_order(events),
    )
    with transaction.atomic():
        audit.record(actor, "create", "webhook", webhook.id, host=host, **_terms(webhook))
        if Webhook.objects.filter(is_for_skills=False).count() >= MOST_WEBHOOKS:
            raise Conflict(f"A tenant can have {MOST_WEBHOOKS} webhooks. Remove one first.")
        webhook.save()
    return Made(webhook, secret)


def set_skills_webhook(*, actor: Actor, url: str) -> Made:
    """Makes it, or gives it this URL and a new secret."""
    _require_callable(actor, url)
    secret = sending.new_secret()
    fields = {"sealed_url": encrypt(url), "secret": encrypt(secret)}
    with transaction.atomic():
        audit.record(actor, "update", "webhook", "skills", host=urlsplit(url).hostname)
        webhook, _ = Webhook.objects.update_or_create(
            is_for_skills=True, defaults=fields, create_defaults=fields | {"events": SKILL_TYPES}
        )
    return Made(webhook, secret)


@transaction.atomic
def change_webhook(
    *, actor: Actor, webhook_id: UUID, events: Sequence[EventType] | None, format: Format | None
) -> Webhook:
    webhook = access_webhook(actor=actor, webhook_id=webhook_id)
    given = {"events": events and _in_order(events), "format": format}
    changes = {name: value for name, value in given.items() if value}
    vars(webhook).update(changes)
    audit.record(actor, "update", "webhook", webhook.id, **_terms(webhook))
    Webhook.objects.filter(id=webhook.id).update(**changes)
    return webhook


@transaction.atomic
def remove_webhook(*, actor: Actor, webhook_id: UUID) -> None:
    webhook = access_webhook(actor=actor, webhook_id=webhook_id)
    audit.record(actor, "delete", "webhook", webhook.id)
    sending.waiting_jobs(webhook=webhook.id).delete()
    webhook.delete()


@transaction.atomic
def send_test(*, actor: Actor, webhook_id: UUID) -> Delivery:
    actor.require_tenant_admin()
    audit.record(actor, "test", "webhook", webhook_id)
    webhook = access_webhook(actor=actor, webhook_id=webhook_id)
    if waiting := webhook.deliveries.filter(type=TEST, status=DeliveryStatus.PENDING).first():
        return _send_now(waiting)
    return outbox.queue(webhook, [Event(TEST)])


def deliveries_of(*, actor: Actor, webhook_id: UUID) -> QuerySet[Delivery]:
    return access_webhook(actor=actor, webhook_id=webhook_id).deliveries.order_by("-id")


@transaction.atomic
def resend(*, actor: Actor, webhook_id: UUID, delivery_id: UUID) -> Delivery:
    deliveries = deliveries_of(actor=actor, webhook_id=webhook_id)
    audit.record(actor, "resend", "webhook", webhook_id, delivery=delivery_id)
    if (delivery := deliveries.select_for_update().filter(id=delivery_id).first()) is None:
        raise NotFound("No such delivery.")
    return _send_now(delivery)


def _send_now(delivery: Delivery) -> Delivery:
    sending.waiting_jobs(message_id=delivery.message_id).delete()
    delivery.status, delivery.due_at = DeliveryStatus.PENDING, timezone.now()
    delivery.save(update_fields=["status", "due_at"])
    sending.schedule(delivery)
    return delivery


def _require_callable(actor: Actor, url: str) -> None:
    actor.require_tenant_admin()
    actor.require_writable()
    try:
        outbound.public_addresses(url)
    except (outbound.Unreachable, OSError, UnicodeError) as error:
        cause = error if isinstance(error, outbound.Unreachable) else "cannot be found"
        raise Invalid.field("url", f"Its host {cause}") from None


def _in_order(events: Sequence[EventType]) -> list[str]:
    return [each for each in EventType.values if each in events]


def _terms(webhook: Webhook) -> dict[str, str]:
    return {"format": webhook.format, "events": " ".join(webhook.events)}

"""Sends a delivery, signed as Standard Webhooks specifies, and tries again for a day."""

import base64
import hmac
import json
import secrets
import time
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, QuerySet
from django.utils import timezone

from core import jobs, outbound
from core.actor import Actor
from core.encryption import decrypt
from core.models import Job
from core.tenancy import current_tenant
from webhooks.messages import message_of, payload
from webhooks.models import Delivery, DeliveryStatus, Format, Webhook

JOB = "deliver_webhook"
MOST_KEPT = 1000
KEPT_FOR = timedelta(days=30)
_PREFIX = "whsec_"
_TIMEOUT = 10
_PATIENCE = timedelta(days=1)
_REST = timedelta(seconds=30)
_AWAY = (429, 502, 503, 504)
_GONE = 410


class _Attempt(NamedTuple):
    status: DeliveryStatus
    result: str
    is_away: bool = False
    """Whether the receiver would take no other message either."""
    retry_after: float = 0


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def schedule(delivery: Delivery) -> None:
    later = delivery.due_at if delivery.due_at > timezone.now() else None
    jobs.enqueue(JOB, run_after=later, message_id=str(delivery), webhook=str(delivery.webhook_id))


def waiting_jobs(**arguments: object) -> QuerySet[Job]:
    wanted = {name: str(value) for name, value in arguments.items()}
    return Job.objects.filter(tenant=current_tenant(), kind=JOB, arguments__contains=wanted)


@jobs.handler(JOB, slow=True)
def deliver(*, actor: Actor, message_id: str, webhook: str) -> None:
    id = UUID(message_id.removeprefix("msg_"))
    row = Delivery.objects.filter(id=id, status=DeliveryStatus.PENDING)
    # Before it is read: once it has an attempt, no more events are gathered into it.
    row.update(attempts=F("attempts") + 1, attempted_at=timezone.now())
    if (delivery := row.select_related("webhook").first()) is None:
        return
    attempt = _attempt(delivery)
    if attempt.status == DeliveryStatus.PENDING and timezone.now() - delivery.due_at >= _PATIENCE:
        attempt = attempt._replace(status=DeliveryStatus.FAILED)
    row.update(status=attempt.status, result=attempt.result)
    _trim(delivery.webhook)
    if attempt.is_away:
        # Or a receiver that hangs would take ten seconds of the worker for each message.
        until = timezone.now() + max(_REST, timedelta(seconds=attempt.retry_after))
        waiting_jobs(webhook=webhook).filter(run_after__lte=timezone.now()).update(run_after=until)
    if attempt.status == DeliveryStatus.PENDING:
        raise jobs.Postpone(attempt.result, seconds=attempt.retry_after, alone=True)


def _attempt(delivery: Delivery) -> _Attempt:
    url, secret = delivery.webhook.url, decrypt(delivery.webhook.secret)
    if not (url and secret):
        said = "The webhook cannot be read with this server's key. Add it again."
        return _Attempt(DeliveryStatus.FAILED, said)
    if (message := message_of(delivery)) is None:
        return _Attempt(DeliveryStatus.FAILED, "What it tells of has been erased.")
    body = json.dumps(payload(delivery, message)).encode()
    try:
        reply = outbound.request(
            "POST",
            url,
            timeout=_TIMEOUT,
            max_bytes=1_000_000,
            from_tenant=True,
            headers=_signed(secret, delivery.message_id, body),
            content=body,
        )
    except outbound.Unreachable as error:
        return _Attempt(DeliveryStatus.PENDING, f"The webhook {error}.", is_away=True)
    said, is_away = f"The webhook answered {reply.status}.", reply.status in _AWAY
    if 200 <= reply.status < 300:
        return _Attempt(DeliveryStatus.DELIVERED, said)
    # Slack's mean a revoked URL or a closed channel, which no second try mends.
    is_refused = delivery.webhook.format == Format.SLACK and 400 <= reply.status < 500
    if reply.status == _GONE or (is_refused and not is_away):
        return _Attempt(DeliveryStatus.FAILED, said)
    return _Attempt(DeliveryStatus.PENDING, said, is_away, reply.seconds_to_wait)


def _signed(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    key, now = base64.b64decode(secret.removeprefix(_PREFIX)), str(int(time.time()))
    signature = hmac.digest(key, f"{message_id}.{now}.".encode() + body, "sha256")
    return {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _trim(webhook: Webhook) -> None:
    """What has yet to be sent stays, and ends within a day."""
    ended = webhook.deliveries.exclude(status=DeliveryStatus.PENDING)
    recent = ended.filter(due_at__gt=timezone.now() - KEPT_FOR).order_by("-due_at")
    ended.exclude(id__in=recent.values("id")[:MOST_KEPT]).delete()

"""Tells the tenant of each new card, signed as Standard Webhooks specifies. It sends no text."""

import base64
import hmac
import json
import secrets
import time
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from audit import services as audit
from core import jobs, outbound
from core.actor import Actor
from core.encryption import decrypt, encrypt
from core.errors import Invalid, NotFound
from core.ids import new_id
from skills.models import SkillVersion, Webhook

JOB = "announce_skill"
_PREFIX = "whsec_"
_TIMEOUT = 10
_PATIENCE = timedelta(days=1)
_AWAY = (429, 502, 503, 504)


def read_webhook(*, actor: Actor) -> Webhook:
    actor.require_tenant_admin()
    if (webhook := Webhook.objects.first()) is None:
        raise NotFound("No webhook is set.")
    return webhook


def set_webhook(*, actor: Actor, url: str) -> str:
    """Returns a new secret, which is never shown again."""
    actor.require_tenant_admin()
    try:
        outbound.public_addresses(url)
    except (outbound.Unreachable, OSError, UnicodeError) as error:
        cause = error if isinstance(error, outbound.Unreachable) else "cannot be found"
        raise Invalid.field("url", f"Its host {cause}") from None
    secret = _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    with transaction.atomic():
        Webhook.objects.update_or_create(id=1, defaults={"url": url, "secret": encrypt(secret)})
        audit.record(actor, "update", "webhook", "skills")
    return secret


@transaction.atomic
def remove_webhook(*, actor: Actor) -> None:
    read_webhook(actor=actor).delete()
    audit.record(actor, "delete", "webhook", "skills")


def announce(version: SkillVersion) -> None:
    if Webhook.objects.exists():
        card = {"slug": version.skill.doc_id, "version": version.number, "status": version.status}
        card |= {"content_hash": version.content_hash}
        jobs.enqueue(
            JOB, message_id=f"msg_{new_id().hex}", at=timezone.now().isoformat(), card=card
        )


@jobs.handler(JOB, slow=True)
def deliver(*, actor: Actor, message_id: str, at: str, card: dict[str, Any]) -> None:
    if (webhook := Webhook.objects.first()) is None:
        return
    if not (secret := decrypt(webhook.secret)):
        raise jobs.Failure("The webhook's secret cannot be read. Set the webhook again.")
    data = {"tenant_id": actor.tenant_id, **card}
    body = json.dumps({"type": f"skill.{card['status']}", "timestamp": at, "data": data}).encode()
    try:
        reply = outbound.request(
            "POST",
            webhook.url,
            timeout=_TIMEOUT,
            max_bytes=1_000_000,
            from_tenant=True,
            headers=_signed(secret, message_id, body),
            content=body,
        )
    except outbound.Unreachable as error:
        trouble, is_away = str(error), True
    else:
        if 200 <= reply.status < 300:
            return
        trouble, is_away = f"answered {reply.status}", reply.status in _AWAY
    if timezone.now() - datetime.fromisoformat(at) >= _PATIENCE:
        raise jobs.Failure(f"The webhook {trouble}.")
    # A receiver that is there may object to this message only.
    raise jobs.Postpone(f"The webhook {trouble}.", alone=not is_away)


def _signed(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    key, now = base64.b64decode(secret.removeprefix(_PREFIX)), str(int(time.time()))
    signature = hmac.digest(key, f"{message_id}.{now}.".encode() + body, "sha256")
    return {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }

"""Turns events into deliveries, in the transaction that causes them.

All of it runs under the audit chain's lock, so no two writers gather into one delivery at once.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from audit.models import Entry
from core import jobs
from core.actor import Actor
from skills.models import Skill
from webhooks import sending
from webhooks.events import Event, event_in
from webhooks.models import SKILL_TYPES, Delivery, EventType, Format, Webhook

GATHERING = timedelta(minutes=5)
QUOTA_SILENCE = timedelta(days=1)
MOST_IDS = 20


def hear(entries: Sequence[Entry]) -> None:
    by_type = defaultdict(list)
    for event in dict.fromkeys(filter(None, map(event_in, entries))):
        by_type[event.type].append(event)
    if not by_type:
        return
    for webhook in Webhook.objects.filter(events__overlap=list(by_type)):
        for type, events in by_type.items():
            if type in webhook.events:
                _tell(webhook, type, events)


def _tell(webhook: Webhook, type: str, events: list[Event]) -> None:
    if type == EventType.QUOTA_REACHED:
        told = webhook.deliveries.filter(type=type, created_at__gt=timezone.now() - QUOTA_SILENCE)
        for event in events:
            if not told.filter(subject=event.subject).exists():
                queue(webhook, [event])
    elif type in SKILL_TYPES and webhook.format == Format.JSON:
        # A program is promised each card by name.
        for event in events:
            queue(webhook, [event])
    else:
        _gather(webhook, type, events)


def _gather(webhook: Webhook, type: str, events: list[Event]) -> None:
    """The first is told at once. Those that follow it closely wait, and are told together."""
    last = webhook.deliveries.filter(type=type).select_for_update().order_by("created_at").last()
    if last is None:
        queue(webhook, events)
    elif last.attempts:
        queue(webhook, events, due_at=last.due_at + GATHERING)
    else:
        last.count += len(events)
        last.ids = [*last.ids, *_ids(events)][:MOST_IDS]
        last.save(update_fields=["count", "ids"])


def queue(
    webhook: Webhook, events: list[Event], *, due_at: datetime | None = None, **fields: Any
) -> Delivery:
    now = timezone.now()
    delivery = Delivery.objects.create(
        webhook=webhook,
        type=events[0].type,
        subject=events[0].subject,
        ids=_ids(events)[:MOST_IDS],
        count=len(events),
        due_at=max(now, due_at or now),
        **fields,
    )
    sending.schedule(delivery)
    return delivery


def _ids(events: list[Event]) -> list[UUID]:
    return [event.id for event in events if event.id]


@jobs.handler("announce_skill")
def adopt_announcement(*, actor: Actor, message_id: str, at: str, card: dict[str, Any]) -> None:
    """A message that 0.1.0 had yet to send, in its database or in a backup."""
    webhook = Webhook.objects.filter(is_for_skills=True).first()
    skill = Skill.objects.filter(doc_id=card["slug"]).first()
    if webhook and skill:
        event = Event(f"skill.{card['status']}", skill.id, str(card["version"]))
        id = UUID(message_id.removeprefix("msg_"))
        queue(webhook, [event], id=id, created_at=datetime.fromisoformat(at))

"""What a delivery says: counts, names and a link, and never a memory's or a skill's text."""

from html import escape
from typing import Any, NamedTuple
from urllib.parse import quote

from core.server_url import server_url
from core.tenancy import current_tenant
from memory.models import Rollback
from skills.models import SkillVersion
from webhooks.models import SKILL_TYPES, TEST, Delivery, EventType, Format

# For one and for several, and the console's page that lists them.
_WORDING: dict[str, tuple[str, str, str]] = {
    EventType.SKILL_STAGED: (
        "The skill {name} waits for review.",
        "{count:,} skills wait for review.",
        "skills/",
    ),
    EventType.SKILL_STALE: (
        "The skill {name} has gone stale.",
        "{count:,} skills have gone stale.",
        "skills/",
    ),
    EventType.SKILL_QUARANTINED: (
        "The scan has quarantined the skill {name}.",
        "The scan has quarantined {count:,} skills.",
        "skills/?show=quarantined",
    ),
    EventType.MEMORY_HELD: (
        "A memory is held for review.",
        "{count:,} memories are held for review.",
        "queue/",
    ),
    EventType.CONFLICT_OPENED: (
        "A conflict waits for a decision.",
        "{count:,} conflicts wait for a decision.",
        "conflicts/",
    ),
    EventType.ERASURE_COMPLETED: (
        "An erasure is complete.",
        "{count:,} erasures are complete.",
        "erasures/",
    ),
    EventType.AGENT_ROLLED_BACK: (
        "The agent {name} was rolled back.",
        "{count:,} rollbacks were made.",
        "changes/?kind=rollback",
    ),
    EventType.QUOTA_REACHED: ("The quota of {name} is reached.", "", "policies/limits/"),
    TEST: ("This is a test of the webhook.", "", "webhooks/"),
}


class Message(NamedTuple):
    text: str
    path: str
    data: dict[str, Any]


def message_of(delivery: Delivery) -> Message | None:
    """None if the one thing that it names has been erased."""
    type, count, ids = delivery.type, delivery.count, delivery.ids
    for_one, for_several, listing = _WORDING[type]
    data: dict[str, Any] = {"count": count, "ids": list(map(str, ids))}
    name, path = "", _path(listing)
    if count > 1:
        return Message(for_several.format(count=count), path, data)
    if type in SKILL_TYPES:
        versions = SkillVersion.objects.filter(skill=ids[0], number=int(delivery.subject))
        if (card := versions.values_list("skill__doc_id", "content_hash").first()) is None:
            return None
        name, path = card[0], _path(f"skills/card/{quote(card[0])}")
        data = {"slug": name, "version": int(delivery.subject)}
        data |= {"status": type.removeprefix("skill."), "content_hash": card[1]}
    elif type == EventType.AGENT_ROLLED_BACK:
        if (rollback := Rollback.objects.filter(id=ids[0]).first()) is None:
            return None
        name, path = rollback.agent_id, _path(f"changes/{ids[0]}/")
    elif type == EventType.ERASURE_COMPLETED:
        path = _path(f"erasures/{ids[0]}/")
    elif type == EventType.QUOTA_REACHED:
        name = delivery.subject.removeprefix("max_").replace("_", " ").replace("llm", "LLM")
        data = {"quota": delivery.subject}
    return Message(for_one.format(name=name), path, data)


def _path(page: str) -> str:
    """Not by `reverse`, which would load every route and page into the worker."""
    return f"/console/t/{current_tenant().slug}/{page}"


def payload(delivery: Delivery, message: Message) -> dict[str, Any]:
    tenant_id, webhook = current_tenant().slug, delivery.webhook
    url = server_url() + message.path
    if webhook.format == Format.SLACK:
        return _for_slack(f"{tenant_id}: {message.text}", url)
    return {
        "type": delivery.type,
        "timestamp": delivery.created_at.isoformat(),
        "data": {"tenant_id": tenant_id, **message.data},
        "text": message.text,
        "url": url,
    }


def _for_slack(text: str, url: str) -> dict[str, Any]:
    """Slack takes `&`, `<` and `>` for markup, and has no escape for `*` or `_` but plain text."""
    text, link = escape(text, quote=False), f"<{escape(url, quote=False)}|Open in Fleetlore>"
    return {
        # Beside blocks, this is only what a notification shows.
        "text": text,
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}},
            {"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}},
        ],
    }

"""Which audit entries a webhook tells of."""

from typing import NamedTuple
from uuid import UUID

from audit.models import Entry
from memory.models import Outcome
from skills.models import Status
from skills.states import Move
from webhooks.models import EventType


class Event(NamedTuple):
    type: str
    id: UUID | None = None
    subject: str = ""


def event_in(entry: Entry) -> Event | None:
    detail = entry.detail
    if entry.action == "refuse" and "quota" in detail:
        return Event(EventType.QUOTA_REACHED, subject=detail["quota"])
    if (type := _type_of(entry)) is None:
        return None
    version = str(detail["version"]) if entry.resource_type == "skill" else ""
    return Event(type, UUID(entry.resource_id), version)


def _type_of(entry: Entry) -> EventType | None:
    match entry.resource_type, entry.action, entry.detail:
        case ("memory", "hold", _) | ("memory", _, {"held": True}):
            return EventType.MEMORY_HELD
        case "ruling", "create", {"outcome": Outcome.CONFLICT}:
            return EventType.CONFLICT_OPENED
        case "erasure", "finish", _:
            return EventType.ERASURE_COMPLETED
        case "rollback", "rollback", _:
            return EventType.AGENT_ROLLED_BACK
        case "skill", Move.STAGE, _:
            return EventType.SKILL_STAGED
        case "skill", Move.GO_STALE, _:
            return EventType.SKILL_STALE
        # A person who quarantines a card needs no message about it.
        case "skill", Move.QUARANTINE, {"status": [Status.CANDIDATE, _]}:
            return EventType.SKILL_QUARANTINED
    return None

"""Which memories upkeep may touch, and which of them may bear on one another."""

import re
from datetime import datetime
from typing import Any, cast
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from core.actor import Actor, Credential, Identity, Trust
from core.users import UNKNOWN, User, without_user
from governance import access
from governance.models import Visibility
from memory.in_service import (
    RELEASED,
    is_released,
)
from memory.mentions.placements import Placements
from memory.models import Bead, Claim, Memory, MemoryType, Status, Version
from memory.writing.deriving import widest_visibility
from memory.writing.duplicates import INGESTED, SELF_STATED
from memory.writing.judging import WIDTH
from memory.writing.schemas import SERVER_ONLY_TYPES
from memory.writing.statuses import reason_for_status

DISTILLED = "distilled"
"""The `origin.source` of a memory that the server has made of other memories' sentences."""

ASSERTED = (Status.ACTIVE, Status.CONFIRMED, Status.CONFLICTED)

SOUND = RELEASED & ~Q(system_metadata__has_key="threats")

# That something was said stays true, whatever is said next.
_TURNS = Q(memory_type=MemoryType.EPISODE, type_is_stated=True)
_TURNS |= Q(speaker__isnull=False, type_is_stated=False)

NOTES = Q(
    SOUND,
    Q(parent=None, child_count=0, doc_id=None),
    ~_TURNS,
    ~Q(memory_type__in=SERVER_ONLY_TYPES),
    ~Exists(Bead.objects.filter(memory=OuterRef("id"))),
    ~Exists(Claim.objects.filter(memory=OuterRef("id"))),
)
"""Short memories that state something in their author's own words."""

SELF_STATEMENTS = SOUND & Q(parent=None, system_metadata__origin__source=SELF_STATED)
"""What end users have said of themselves."""

_SUBJECT_KEY = re.compile(
    r"(?i)(?:user|person|patient|customer|client|account|tenant|org|organi[sz]ation|team|project"
    r"|product|service|repo|repository|host|cluster|region|env|environment|stage|subject|entity"
    r"|speaker|order|ticket|invoice|booking|issue|case|device)[-_]?(?:id|name)?"
)
_RECORD_KEY = re.compile(
    r"(?i:[-_. ](?:id|uuid|number|no|ref|key|code)$|^(?:sku|isbn)$)|[a-z](?:Id|ID|Number)$"
)
# These say on which occasion it was written, or by whom, and differ in any two memories.
_OCCASION_KEY = re.compile(
    r"(?i)message|msg|request|trace|span|event|turn|session|run|conversation|thread|chat|call"
    r"|source|chunk|memory|agent|author|actor|correlation|idempotency|commit|task|job|step|batch"
)


def is_sound(memory: Memory) -> bool:
    return is_released(memory) and "threats" not in memory.system_metadata


def author_of(memory: Memory) -> Actor:
    """With standard trust, whatever it has: another fleet's gateway is another gateway."""
    identity = Identity(memory.agent_id, Trust.STANDARD, memory.fleet_id)
    user = User(memory.user_key) if memory.user_key else None
    return Actor(Credential.SYSTEM, agent=identity, user=user, administers_users=False)


def in_reach(memory: Memory, of: Memory) -> bool:
    return access.allows(author_of(of), access.Action.BROWSE, memory)


def have_one_user(one: Memory, other: Memory) -> bool:
    """Or none. What is said to one user is no news to all, nor the other way round."""
    return one.user_key == other.user_key != UNKNOWN


def is_as_wide(memory: Memory, other: Memory) -> bool:
    """Whether everyone who may read `other` may read this one too."""
    if memory.user_key not in (None, other.user_key):
        return False
    if memory.visibility == Visibility.AGENT:
        return other.visibility == Visibility.AGENT and other.agent_id == memory.agent_id
    if other.visibility == Visibility.AGENT:
        return in_reach(memory, of=other)
    return WIDTH[widest_visibility(other, [memory])] >= WIDTH[other.visibility]


def audience(memory: Memory) -> dict[str, Any]:
    """The columns in which memories with the same readers agree."""
    whose = {"agent_id": memory.agent_id} if memory.visibility == Visibility.AGENT else {}
    return {
        "visibility": memory.visibility,
        "fleet_id": memory.fleet_id,
        "user_key": memory.user_key,
    } | whose


def subject_of(memory: Memory) -> dict[str, Any]:
    """What its author has said that it is about, apart from its words."""
    metadata = without_user(memory.metadata) if memory.user_key else memory.metadata
    named = {k: v for k, v in metadata.items() if _names_a_subject(k) and v not in (None, "")}
    linked = [UUID(link["entity_id"]) for link in memory.entity_links if link["role"] == "subject"]
    entity = memory.subject_entity_id or min(linked, default=None)
    # The space keeps these apart from any key of the metadata.
    columns = {" workspace": memory.workspace, " entity": entity, " user": memory.user_key}
    return named | {name: value for name, value in columns.items() if value}


def _names_a_subject(key: str) -> bool:
    names_a_record = _RECORD_KEY.search(key) and not _OCCASION_KEY.search(key)
    return bool(names_a_record or _SUBJECT_KEY.fullmatch(key))


def differ_in_subject(one: Memory, other: Memory) -> bool:
    if one.user_key != other.user_key:
        return True
    first, second = subject_of(one), subject_of(other)
    if " entity" in first and " entity" in second:
        # A memory keeps the id that its author gave, whatever is merged or split since.
        placements = Placements([first[" entity"], second[" entity"]], [one.id, other.id])
        for memory, subject in ((one, first), (other, second)):
            subject[" entity"] = placements.entity_id(subject[" entity"], memory.id)
    return any(first[key] != second[key] for key in first.keys() & second.keys())


def timed(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    """For `event_time`."""
    digest = Coalesce(OuterRef("retouched_from"), OuterRef("content_digest"))
    same_words = Version.objects.filter(memory=OuterRef("id"), content_digest=digest)
    first_said = Subquery(same_words.order_by("version").values("updated_at")[:1])
    return memories.annotate(event_time=Coalesce("ts_valid_start", first_said, "updated_at"))


def event_time(memory: Memory) -> datetime:
    """When it became true or, if that is not known, when its present words were first written."""
    return cast(datetime, vars(memory)["event_time"])


def is_distilled(memory: Memory) -> bool:
    return bool(memory.system_metadata.get("origin", {}).get("source") == DISTILLED)


def is_ingested(memory: Memory) -> bool:
    return bool(memory.system_metadata.get("origin", {}).get("source") == INGESTED)


def is_self_stated(memory: Memory) -> bool:
    return bool(memory.system_metadata.get("origin", {}).get("source") == SELF_STATED)


def statement_in(memory: Memory, content: str | None = None) -> str:
    """Without the name of its speaker."""
    content = content or memory.content
    return content.split(": ", 1)[-1] if is_self_stated(memory) else content


def was_overruled(memory: Memory) -> bool:
    """Archived as untrue, and not merely as no longer needed."""
    is_archived = memory.status == Status.ARCHIVED
    return is_archived and reason_for_status(memory) in ("resolve", "adjudicate")

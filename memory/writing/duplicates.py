"""A repeat is a write in which nothing stated differs. Anything else is stored."""

import hashlib
import json
from copy import copy
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from core.actor import DELETED
from core.digests import private_digest
from core.errors import Conflict
from core.users import without_user
from memory.in_service import LIVE, is_live
from memory.models import Memory, MemoryState

INGESTED = "ingest"
"""The `origin.source` of a fact from a file or a page."""
SELF_STATED = "user"
"""That of a fact which an end user has said of themselves."""

COMPARED = (
    *("agent_id", "run_id", "workspace", "ts_valid_start", "ts_valid_end", "expires_at", "pinned"),
    *("content", "content_digest", "metadata", "source_uri", "predicate", "object_value"),
    *("visibility", "fleet_id", "source_fleets", "subject_entity_id", "entity_links"),
    *("title", "title_is_stated"),
)
"""Weight, status and type are left out, since the server changes or guesses them."""


class Duplicate(Conflict):
    code = "DUPLICATE_MEMORY"

    def __init__(self, original: Memory, attempt_key: str | None = None) -> None:
        super().__init__(
            f"Duplicate memory exists: {original.id}",
            reason="exact_content_hash",
            existing_id=original.id,
            existing_status=original.status,
        )
        self.original = original
        self.attempt_key = attempt_key


class RepeatedAttempt(Duplicate):
    """A retry of a bulk item that was stored the first time."""


def content_digest(unredacted: str, masked_fields: dict[str, Any] | None = None) -> str:
    """With any other fields that masking has changed, which may be all that tells two apart."""
    return private_digest("content", unredacted.strip(), *filter(None, [masked_fields]))


def masked_among(given: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    """As they were given. A masked run or workspace stays distinct by itself."""
    names = ("metadata", "source_uri", "predicate", "object_value")
    return {name: given[name] for name in names if given.get(name) != stored.get(name)}


def duplicate_key(memory: Memory) -> str:
    """It includes the author, so a repeat can only ever point at the writer's own memory.

    A document's is its name, which only one can have at a time.
    """
    if memory.doc_id is not None:
        return private_digest("document", memory.collection, memory.doc_id, *_user(memory))
    stated = {name: getattr(memory, name) for name in COMPARED}
    stated["content"] = memory.content.strip()
    stated["title"] = memory.title if memory.title_is_stated else None
    if memory.user_key is not None:
        stated |= {"user_key": memory.user_key, "metadata": without_user(memory.metadata)}
    if memory.agent_id.endswith(DELETED):
        # Several agents may have had the name.
        stated["id"] = memory.id
    # The content's digest is keyed, and so this is too.
    return hashlib.sha256(json.dumps(stated, sort_keys=True, default=_text).encode()).hexdigest()


def _user(memory: Memory) -> list[UUID]:
    return [memory.user_key] if memory.user_key else []


def _text(value: object) -> str:
    return str(value.astimezone(UTC) if isinstance(value, datetime) else value)


def live_twin(memory: Memory, changes: dict[str, Any] | None = None) -> Memory | None:
    """The copy that its author has said since, if that keeps it from being live like this."""
    changed = copy(memory)
    vars(changed).update(changes or {})
    if not is_live(changed):
        return None
    key = duplicate_key(changed) if changes else memory.duplicate_key
    return Memory.objects.filter(LIVE, duplicate_key=key).exclude(id=memory.id).first()


def key_of_version(memory: Memory, version: MemoryState) -> str:
    then = copy(memory)
    vars(then).update(version.state())
    return duplicate_key(then)


def saying_key(memory: Memory, text_digest: str) -> str:
    """Who said these words, where and when. Stored attempt keys and tombstones are made of it."""
    whose = (memory.agent_id, memory.fleet_id, memory.run_id, memory.ts_valid_start)
    return private_digest("duplicate", text_digest, *whose)


def fact_key(memory: Memory) -> str:
    """An ingested fact is the same in any version of its file, whose hash and pages may differ."""
    return private_digest(
        "fact", memory.agent_id, memory.source_uri, memory.content_digest, *_user(memory)
    )

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import IntegrityError

from core.actor import Actor, Trust
from core.errors import BadRequest, Conflict, Invalid
from core.schema import json_object
from governance import access
from memory.models import LIVE_STATUSES, Memory, Status
from memory.redacting import redact_fields
from memory.selectors import access_memory, lock_memory
from memory.writing import duplicates, labelling
from memory.writing.revising import Passages, Revision, embed_passages, revision
from memory.writing.schemas import Edit
from memory.writing.superseding import reinstate

_EDITABLE = Edit.model_fields.keys() & Memory().state().keys()


def edit_memory(*, actor: Actor, memory_id: UUID, edit: Edit) -> Memory:
    given = edit.model_dump(include=_EDITABLE, exclude_unset=True)
    if not given:
        raise BadRequest("The edit changes nothing: give at least one field.")
    if given.get("metadata", {}) is None and edit.metadata_mode == "merge":
        raise BadRequest('To clear metadata, send {} with metadata_mode "replace".')

    # Checked here to spare a refused edit the model's time, and again under the lock.
    current = access_memory(actor, memory_id)
    access.require(actor, access.Action.EDIT, current)
    if current.parent_id is not None:
        raise Conflict(
            f"This is a chunk of memory {current.parent_id}. Edit that one.",
            parent_memory_id=current.parent_id,
        )

    changes, found = redact_fields(given)
    passages = None
    if edit.content is not None:
        passages = Passages(changes["content"])
        embed_passages([passages])

    with _locked(actor, memory_id) as (pending, memory):
        if edit.expected_version not in (None, memory.version):
            raise Conflict(
                f"expected_version is {edit.expected_version}, but it is now {memory.version}.",
                code="VERSION_CONFLICT",
                current_version=memory.version,
            )
        changes |= _consequences(memory, edit, changes, found)
        if edit.status is not None:
            changes = _status_changes(pending, memory, edit.status) | changes
        # An edit may not take a memory where its editor could not have written it.
        if edit.visibility is not None and actor.agent_id == memory.agent_id:
            access.require(actor, access.Action.EDIT, memory.seen_as(edit.visibility))
        pending.change(memory, "update", changes, passages)
    return memory


def set_status(*, actor: Actor, memory_id: UUID, status: Status) -> tuple[Memory, str]:
    """Returns the memory and its former status. A chunk stands for the whole memory."""
    # Were an author able to restore, it could undo an administrator's delete.
    may_restore = actor.agent is None or actor.agent.trust is Trust.ADMIN
    with _locked(actor, memory_id, include_deleted=may_restore) as (pending, memory):
        before = memory.status
        action = "delete" if status == Status.DELETED else "status_update"
        pending.change(memory, action, _status_changes(pending, memory, status))
    return memory, before


@contextmanager
def _locked(
    actor: Actor, memory_id: UUID, *, include_deleted: bool = False
) -> Iterator[tuple[Revision, Memory]]:
    try:
        with revision(actor) as pending:
            memory = lock_memory(actor, memory_id, include_deleted=include_deleted)
            access.require(actor, access.Action.EDIT, memory)
            yield pending, memory
    except IntegrityError:
        twins = Memory.objects.filter(duplicate_key=memory.duplicate_key, status__in=LIVE_STATUSES)
        twin = twins.exclude(id=memory.id).first()
        if twin is None:
            raise
        if not access.allows(actor, access.Action.READ, twin):
            raise Conflict("Its author already holds this content.") from None
        raise duplicates.Duplicate(twin) from None


def _status_changes(pending: Revision, memory: Memory, status: Status) -> dict[str, Any]:
    changes: dict[str, Any] = {"status": status}
    if status == Status.DELETED:
        access.require(pending.actor, access.Action.DELETE, memory)
        return changes
    if memory.has_expired:
        changes["expires_at"] = None
    if status in LIVE_STATUSES:
        changes |= reinstate(pending, memory)
    return changes


def _consequences(
    memory: Memory, edit: Edit, changes: dict[str, Any], found: Counter[str]
) -> dict[str, Any]:
    """What else changes with the fields that the caller named."""
    follow: dict[str, Any] = {}
    content = changes.get("content", memory.content)
    # Sending back the stored, masked text is no edit, and must not lose the original's digest.
    if edit.content is not None and edit.content != memory.content:
        follow["content_digest"] = duplicates.content_digest(edit.content)

    stated = edit.title is not None if "title" in changes else memory.title_is_stated
    follow["title_is_stated"] = stated
    if not stated:
        follow["title"] = labelling.guess_title(content)

    if "metadata" in changes:
        kept = memory.metadata if edit.metadata_mode == "merge" else {}
        try:
            follow["metadata"] = json_object(kept | (changes["metadata"] or {}))
        except ValueError as error:
            raise Invalid.field("metadata", f"{error}, once merged") from None

    if found:
        redactions = found + Counter(memory.system_metadata.get("redactions", {}))
        follow["system_metadata"] = memory.system_metadata | {"redactions": dict(redactions)}
    return follow

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any
from uuid import UUID

from django.db import IntegrityError

from audit.models import Kind
from core.actor import TENANT_AUTHOR, Actor
from core.errors import BadRequest, Conflict, Forbidden, Invalid
from core.schema import json_object
from governance import access
from governance.screening import Screen, threats_in
from memory.masked.gathering import gather
from memory.masked.known import Known
from memory.masked.values import Masked, Value, masked_in, stored_values
from memory.mentions import stated_links
from memory.models import TEXT_FIELDS, Memory
from memory.selectors import access_memory, lock_memory
from memory.writing import deriving, duplicates, labelling
from memory.writing.judging import WIDTH, reasons_to_hold, with_findings
from memory.writing.preparing import with_shown_user
from memory.writing.reassigning import reassign
from memory.writing.revising import Passages, Revision, embed_passages, revision
from memory.writing.schemas import DocumentEdit, Edit
from memory.writing.statuses import make_way_for
from memory.writing.structured import screened
from memory.writing.wording import is_retouch
from tenants.limits import Meter, require_quota

_EDITABLE = DocumentEdit.model_fields.keys() & Memory().state().keys()
_CLAIMED = {"content", "predicate", "object_value"}


def edit_memory(*, actor: Actor, memory_id: UUID, edit: Edit) -> Memory:
    given = edit.model_dump(include=_EDITABLE, exclude_unset=True)
    actor = actor.serving(*edit.user_ids())
    if edit.reassign_to is not None:
        if given:
            raise BadRequest("Give reassign_to alone, and edit the memory afterwards.")
        return reassign(actor=actor, memory_ids=[memory_id], user_id=edit.reassign_to)[0]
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
    if current.doc_id is not None and "content" in given and "data" not in given:
        raise Conflict("This is a document's text. Replace its data with POST /documents.")
    if given.keys() & _CLAIMED and hasattr(current, "claim"):
        raise Conflict("A claim says what its evidence says. State a new one with POST /claims.")

    if given.keys() & TEXT_FIELDS:
        actor.require_may_add()
        require_quota(Meter.WRITES)
    if current.user_key is None and (edit.metadata or {}).get("user_id") is not None:
        raise Invalid.field("metadata", "Its user_id is masked. Give the user's own id")
    screen, given = Screen("write"), with_shown_user(given, actor.user)
    changes = screened(screen, stated_links.checked(actor, given))
    passages = None
    if edit.content is not None:
        passages = Passages(changes["content"])
        embed_passages([passages])

    with locked_for_edit(actor, Kind.EDIT, memory_id) as (pending, memory):
        require_version(memory, edit.expected_version)
        changes |= _consequences(actor, memory, edit, changes, screen)
        if edit.status is not None:
            changes.pop("status")
            changes = make_way_for(pending, memory, edit.status, "update") | changes
        if edit.visibility is not None:
            _require_may_show(actor, memory, edit.visibility)
        before = memory.state()
        apply_as_stated(pending, memory, "update", changes, passages)
        changed = {name for name, value in memory.state().items() if value != before[name]}
        if changed & {*TEXT_FIELDS, "masked_values", "visibility"}:
            _judge_again(pending, memory, rewritten=bool(changed & {"content", "content_digest"}))
        pending.metered_writes = int(not changed.isdisjoint(TEXT_FIELDS))
    return memory


def require_version(memory: Memory, expected: int | None) -> None:
    if expected not in (None, memory.version):
        raise Conflict(
            f"expected_version is {expected}, but it is now {memory.version}.",
            code="VERSION_CONFLICT",
            current_version=memory.version,
        )


def _require_may_show(actor: Actor, memory: Memory, visibility: str) -> None:
    """An edit may not take a memory where a write could not have."""
    if actor.agent is None:
        return
    if actor.agent_id == memory.agent_id:
        access.require(actor, access.Action.EDIT, memory.seen_as(visibility))
    if WIDTH[visibility] > WIDTH[memory.visibility] and (sources := deriving.sources_of(memory)):
        widest = deriving.widest_visibility(memory, sources)
        if WIDTH[visibility] > WIDTH[widest]:
            raise Forbidden(f"What it was derived from allows no more than {widest}.")


def _judge_again(pending: Revision, memory: Memory, *, rewritten: bool) -> None:
    agent = pending.actor.agent
    if agent is None:
        return
    # New words carry the trust that their writer has now.
    if rewritten and agent.trust < memory.agent_trust:
        pending.set(memory, "distrust", {"agent_trust": agent.trust})
    threats = memory.system_metadata.get("threats", [])
    if memory.hold is not None:
        # These words wait too, so the hold outlasts a rollback of the earlier ones.
        pending.set(memory, "hold", {"hold": memory.hold})
    elif reasons := reasons_to_hold(pending.actor, memory.visibility, threats):
        hold = {"reasons": reasons, "since_version": memory.version, "by": agent.agent_id}
        pending.set(memory, "hold", {"hold": hold})


def apply_as_stated(
    pending: Revision,
    memory: Memory,
    action: str,
    changes: dict[str, Any],
    passages: Passages | None = None,
) -> None:
    """To ask for what the server has already brought about makes it last beyond its cause."""
    asked = {
        n: changes[n] for n in ("status", "visibility") if changes.get(n) == getattr(memory, n)
    }
    for name, value in asked.items():
        if any(effect.cause for effect in pending.standing(memory, [name])[-1:]):
            pending.set(memory, action, {name: value})
    pending.change(memory, action, changes, passages)


@contextmanager
def locked_for_edit(
    actor: Actor, kind: Kind, memory_id: UUID, *, include_deleted: bool = False
) -> Iterator[tuple[Revision, Memory]]:
    try:
        with revision(actor, kind) as pending:
            memory = lock_memory(actor, memory_id, include_deleted=include_deleted)
            access.require(actor, access.Action.EDIT, memory)
            yield pending, memory
    except IntegrityError:
        twin = duplicates.live_twin(memory)
        if twin is None:
            raise
        if not access.allows(actor, access.Action.READ, twin):
            raise Conflict("Its author has another memory with this very content.") from None
        raise duplicates.Duplicate(twin) from None


def _consequences(
    actor: Actor, memory: Memory, edit: Edit, changes: dict[str, Any], screen: Screen
) -> dict[str, Any]:
    """What else changes with the fields that the caller named."""
    follow: dict[str, Any] = {}
    content = changes.get("content", memory.content)
    stated = edit.title is not None if "title" in changes else memory.title_is_stated
    follow["title_is_stated"] = stated
    if not stated and ("title" in changes or content != memory.content):
        follow["title"] = labelling.guess_title(content)
    follow["type_is_stated"] = memory.type_is_stated or edit.memory_type is not None

    if "metadata" in changes:
        kept = memory.metadata if edit.metadata_mode == "merge" else {}
        try:
            follow["metadata"] = json_object(kept | (changes["metadata"] or {}))
        except ValueError as error:
            raise Invalid.field("metadata", f"{error}, once merged") from None

    notes = memory.system_metadata
    if changes.keys() & TEXT_FIELDS:
        follow |= _new_words(actor, memory, edit, changes | follow, screen)
        # All of the text, or a payload could be assembled over several edits.
        notes = notes | {"threats": threats_in(memory.state() | changes | follow)}
    # To send the same values again masks nothing more.
    is_anew = follow.get("masked_values", memory.masked_values) != memory.masked_values
    follow["system_metadata"] = with_findings(notes, screen, counted=is_anew)
    return follow


def _new_words(
    actor: Actor, memory: Memory, edit: Edit, changes: dict[str, Any], screen: Screen
) -> dict[str, Any]:
    """The digests of what was masked, and whether the content is news."""
    edited, editor = copy(memory), actor.agent_id or TENANT_AUTHOR
    vars(edited).update(changes)
    before = masked_in(memory)
    after = gather(edited, screen, editor, Known(before))
    follow: dict[str, Any] = {}
    if before != after or any(value and value.to_vault for each in after for value in each.values):
        follow["masked_values"] = stored_values(after, memory.id)
    # Sending back the stored, masked text is no edit, and must not lose the original's digest.
    if edit.content is None or edit.content == memory.content:
        return follow
    is_masked = edit.content != edited.content
    # Or an edit that changes nothing would confirm a guess at what another has written.
    whose = {"editor": editor} if editor != memory.agent_id and is_masked else None
    follow["content_digest"] = duplicates.content_digest(edit.content, whose)
    if is_retouch(memory.content, edited.content) and _in_content(before) == _in_content(after):
        # It is no news, so it is no later and no more trusted than it was.
        return follow | {"retouched_from": memory.statement_digest}
    return follow | {"retouched_from": None, "corrected": actor.agent_id != memory.agent_id}


def _in_content(masked: list[Masked]) -> list[Value | None]:
    return [
        value for each in masked if each.path[0] in ("content", "data") for value in each.values
    ]

"""Memories from other products and from files, written as their authors would have written them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any
from uuid import UUID

from pydantic import StrictBool, StrictInt

from core.actor import Actor, Identity, Trust
from core.digests import private_digest
from core.errors import Unavailable
from core.schema import (
    Fraction,
    Input,
    JsonObject,
    Label,
    LocalMoment,
    Moment,
    Name,
    Text,
    validated,
)
from governance.models import Agent, Visibility
from governance.users import ported, stated_in
from knowledge.facts.eligibility import subject_of
from lifecycle.porting.records import Author, Past
from lifecycle.porting.results import RowResult
from memory.erased.tombstones import Erased, erased_keys
from memory.models import Memory, MemoryType, Status
from memory.writing.creating import Batch
from memory.writing.duplicates import Duplicate
from memory.writing.preparing import Write, prepare
from memory.writing.schemas import Content, ServerDraft

# The server relies on rows that only it writes beside these.
_TYPES = set(MemoryType.values) - {MemoryType.SESSION_START, MemoryType.CHECKPOINT}
_NOT_IN_A_DRAFT = {"agent_id", "fleet_id", "user_id", "created_at", "fleetlore_id"}


class Note(Input):
    content: Content
    agent_id: Author
    fleet_id: Name | None = None
    """The author's home fleet if left out."""
    user_id: Annotated[str, Text(1000)] | StrictInt | None = None
    created_at: Past | None = None
    fleetlore_id: UUID | None = None
    """The memory that it was exported from. If that is here, or was erased, it is not stored."""
    title: Annotated[str, Text(300)] | None = None
    memory_type: Label | None = None
    status: Label | None = None
    """A type or a status that Fleetlore does not have is kept in `metadata`."""
    visibility: Visibility | None = None
    weight: Fraction | None = None
    pinned: StrictBool | None = None
    metadata: JsonObject | None = None
    source_uri: Annotated[str, Text(2000)] | None = None
    run_id: Label | None = None
    workspace: Label | None = None
    predicate: Label | None = None
    object_value: Annotated[str, Text(2000)] | None = None
    ts_valid_start: LocalMoment | None = None
    ts_valid_end: Moment | None = None
    expires_at: Moment | None = None


class _NoteDraft(ServerDraft):
    memory_type: MemoryType | None = None  # type: ignore[assignment]


def import_notes(
    *, actor: Actor, notes: Sequence[dict[str, Any]], dry_run: bool
) -> list[RowResult]:
    """Each is stored or refused by itself. One that is sent again changes nothing."""
    actor.require_tenant_admin()
    actor.require_may_add()
    batch = Batch(actor, is_bulk=True)
    read: dict[int, Note] = {}
    for index, fields in enumerate(notes):
        with batch.judging(index):
            read[index] = validated(Note, fields)
    present = _exported_from_here(read)
    agents = Agent.objects.filter(agent_id__in={note.agent_id for note in read.values()})
    authors = {agent.agent_id: agent.identity for agent in agents}
    erased = erased_keys(note.fleetlore_id for note in read.values() if note.fleetlore_id)
    for index, note in read.items():
        with batch.judging(index):
            if index in present:
                continue
            if note.fleetlore_id in erased:
                raise Erased
            batch.writes[index] = _prepare(actor, note, authors.get(note.agent_id))
    for error in (error for error in batch.refused.values() if isinstance(error, Unavailable)):
        raise error

    _tell_days_apart(batch, read, authors)
    batch.drop_erased()
    batch.drop_duplicates()
    # Taken out, since storing would count each as said again, and add to its weight.
    present |= _take_repeats(batch)
    if not dry_run:
        batch.embed()
        batch.store()
        present |= _take_repeats(batch)
    return [
        *(RowResult(index=n, status="imported", id=w.memory.id) for n, w in batch.writes.items()),
        *(RowResult(index=index, status="present", id=id) for index, id in present.items()),
        *(RowResult.refusal(index, error) for index, error in batch.refused.items()),
    ]


def _exported_from_here(notes: dict[int, Note]) -> dict[int, UUID]:
    named = {index: note.fleetlore_id for index, note in notes.items() if note.fleetlore_id}
    wholes = Memory.objects.filter(id__in=named.values(), parent=None)
    here = set(wholes.values_list("id", flat=True))
    return {index: id for index, id in named.items() if id in here}


def _prepare(actor: Actor, note: Note, known: Identity | None, *, dated: bool = False) -> Write:
    fields = note.model_dump(exclude=_NOT_IN_A_DRAFT, exclude_none=True)
    metadata = fields.setdefault("metadata", {})
    for name, ours in (("memory_type", _TYPES), ("status", Status.values)):
        if name in fields and fields[name] not in ours:
            metadata[name] = fields.pop(name)
    user = ported(str(note.user_id).strip()) if note.user_id is not None else stated_in(metadata)
    # "Likes tea" is no repeat when it is said of another customer.
    subject = subject_of(Memory(metadata=metadata, workspace=note.workspace))
    occasion = repr(sorted(subject.items())) if subject else ""
    occasion += str(note.created_at) if dated else ""
    occasion += str(user.key) if user and "user_id" not in metadata else ""
    draft = validated(_NoteDraft, fields | {"occasion": occasion})

    # The administrator says where it belongs, so the author is at home there.
    author = known or Identity(note.agent_id, Trust.STANDARD, fleet_id=None)
    author = replace(author, fleet_id=note.fleet_id or author.fleet_id)
    write = prepare(replace(actor, agent=author, user=user), draft, None)
    memory = write.memory
    memory.created_at = memory.updated_at = note.created_at or memory.created_at
    # Unlike its duplicate key, this stays with a memory that is edited or deleted.
    memory.attempt_key = private_digest("imported note", write.saying_key)
    return write


def _tell_days_apart(batch: Batch, notes: dict[int, Note], authors: dict[str, Identity]) -> None:
    """A row's date is no part of a memory's key. The same row of another date gets its own."""
    keys = [write.memory.attempt_key for write in batch.writes.values()]
    stored = Memory.objects.filter(attempt_key__in=keys).order_by("-id")
    dates = dict(stored.values_list("attempt_key", "created_at"))
    for index, write in batch.writes.items():
        note = notes[index]
        first = dates.setdefault(write.memory.attempt_key, write.memory.created_at)
        if note.created_at not in (None, first):
            batch.writes[index] = _prepare(
                batch.actor, note, authors.get(note.agent_id), dated=True
            )


def _take_repeats(batch: Batch) -> dict[int, UUID]:
    repeats = {n: e.original.id for n, e in batch.refused.items() if isinstance(e, Duplicate)}
    for index in repeats:
        del batch.refused[index]
    first: dict[str | None, Memory] = {}
    for index, write in list(batch.writes.items()):
        original = first.setdefault(write.memory.duplicate_key, write.memory)
        if original is not write.memory:
            repeats[index] = original.id
            del batch.writes[index]
    return repeats

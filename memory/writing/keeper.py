"""How changes to memories and links are weighed against each other, taken back and shown."""

import json
from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from audit.changes.history import OUTSIDE, Step
from audit.changes.journal import is_preview
from audit.changes.keepers import STANDING, WITHDRAWN_BY, Fields, Keeper
from audit.changes.lifts import lift
from audit.models import Effect
from audit.services import Event
from core.actor import Actor
from core.errors import RefusedByPolicy
from core.users import User
from governance import access
from governance.models import Visibility
from governance.screening import threats_in
from governance.users import is_known, user_id_of
from memory import usage
from memory.models import (
    LINEAGE,
    TEXT_FIELDS,
    Link,
    Memory,
    MemoryState,
    Origin,
    Source,
    Status,
    Version,
)
from memory.selectors import readable_memories
from memory.writing.duplicates import live_twin
from memory.writing.judging import WIDTH, reasons_to_hold
from memory.writing.labelling import guess_title, guess_type
from memory.writing.revising import EXPIRY, Passages, Revision, Touched, embed_passages
from memory.writing.wording import GUESSED_UNLESS, WORDED, is_worded_alike, wording

SAID_AGAIN = "Its author has since said the same again."
NEVER_SHARED = "It would show words that were never shared so widely. Narrow or rewrite it first."
THREATS = "threats"
KEEP = "keep"
"""The action of a change that would have made a memory, had an earlier one not done so."""

OBSTACLES: list[Callable[[Revision, Memory, Fields], str | None]] = []
"""Why a memory cannot go back to some values. Each app adds its own in `apps.py`."""

_FURTHER_OUT = (
    Status.CONFLICTED,
    Status.CANCELLED,
    Status.OUTDATED,
    Status.ARCHIVED,
    Status.DELETED,
)
_IN_NO_VERSION = {"hold": "hold", "agent_trust": "agent_trust", WITHDRAWN_BY: "withdrawn_by_id"}
_IN_NO_VERSION |= {"user_key": "user_key"}


def how_far_out(status: str) -> int:
    """0 for a status in service, and more the less is left of the memory."""
    return _FURTHER_OUT.index(Status(status)) + 1 if status in _FURTHER_OUT else 0


class MemoryKeeper(Keeper[Memory]):
    has_obstacles = True

    def rows(self) -> QuerySet[Memory]:
        return Memory.objects.filter(parent=None)

    def can_set(self, field: str) -> bool:
        return field in (*WORDED, THREATS) or super().can_set(field)

    def read(self, row: Memory, field: str) -> Any:
        if field == THREATS:
            return row.system_metadata.get(THREATS, [])
        return wording(row, field) if field in WORDED else super().read(row, field)

    def noted(self, row: Memory, field: str) -> Any:
        return row.version if field in WORDED else super().noted(row, field)

    def meaning(self, row: Memory, field: str, noted: Any) -> Any:
        if field in WORDED:
            return wording(_at_version(row, noted), field)
        return noted if field == THREATS else super().meaning(row, field, noted)

    def check(self, field: str, noted: Any) -> None:
        if field in WORDED:
            is_sound = type(noted) is int and 0 < noted < 2**31
        elif field == THREATS:
            is_sound = isinstance(noted, list) and all(isinstance(each, str) for each in noted)
        elif field == "hold":
            shape = {"reasons": list, "since_version": int, "by": str}
            is_sound = noted is None or all(type(dict(noted).get(n)) is shape[n] for n in shape)
        else:
            return super().check(field, noted)
        if not is_sound:
            raise ValueError(f"Not a value of {field}")
        return None

    def combine(self, field: str, value: Any, step: Step) -> Any:
        """A step that knew nothing of the value may take a memory further out, and never back."""
        if value == step.before:
            return step.after
        if step.action == KEEP:
            return step.after if value == Status.DELETED else value
        if field == "status":
            return max(step.after, value, key=how_far_out)
        if field == "visibility":
            return min(step.after, value, key=WIDTH.__getitem__)
        if field == "weight" and step.action in ("reinforce", OUTSIDE):
            return round(min(max(value + step.after - step.before, 0), 1), 6)
        if field in ("metadata", "masked_values"):
            removed = step.before.keys() - step.after.keys()
            new = {k: v for k, v in step.after.items() if step.before.get(k, ...) != v}
            return {key: kept for key, kept in value.items() if key not in removed} | new
        return step.after

    def obstacle(
        self, journal: Revision, row: Memory, fields: Fields, lifted: Sequence[Effect]
    ) -> str | None:
        if live_twin(row, columns := _columns(row, fields)):
            return SAID_AGAIN
        if (user_key := columns.get("user_key")) and not is_known(User(UUID(str(user_key)))):
            return "The end user whose it was has been erased."
        if not all(effect.follows for effect in lifted) and _would_disclose(journal, row, columns):
            return NEVER_SHARED
        return next(filter(None, (find(journal, row, fields) for find in OBSTACLES)), None)

    def write(
        self, journal: Revision, row: Memory, fields: Fields, action: str, lifted: Sequence[Effect]
    ) -> None:
        changes = _columns(row, fields)
        aside = {name: changes.pop(name) for name in _IN_NO_VERSION.values() if name in changes}
        if THREATS in fields:
            aside["system_metadata"] = _with_threats(row.system_metadata, fields[THREATS])
        is_expiry = any(effect.cause == EXPIRY for effect in lifted)
        if is_expiry and row.has_expired and "status" in changes:
            changes.setdefault("expires_at", None)
        if reworded := [
            effect.before for effect in lifted if effect.field in WORDED.keys() & fields
        ]:
            journal.flush()
            changes["system_metadata"] = _notes_for(row, changes)
        passages = None
        if changes.get("content", row.content) != row.content:
            passages = Passages(changes["content"])
            embed_passages([] if is_preview() else [passages])
        journal.add_version(row, action, changes, passages)
        if reworded and changes.keys() & TEXT_FIELDS:
            # What the changes that are taken back had said is no longer for agents to read.
            journal.flush()
            row.versions.filter(version__gt=min(reworded)).update(concealed=True)
        if WITHDRAWN_BY in fields:
            action = "withdraw" if fields[WITHDRAWN_BY] else "restore"
        if aside:
            journal.amend(row, action, aside)
        if (
            row.hold is None
            and "hold" not in fields
            and changes.keys() & {*TEXT_FIELDS, "visibility"}
        ):
            _hold_if_suspect(journal, row)
        if "user_key" in aside:
            Source.objects.filter(beads__memory=row).update(user_key=row.user_key)

    def withdrawable(self) -> None:
        """A rollback has rules of its own for memories."""

    def visible(self, actor: Actor) -> QuerySet[Memory]:
        if actor.agent is None:
            # A reviewer reads what is held, and may have deleted it.
            return self.rows().filter(
                access.permitted(actor, access.Action.READ), withdrawn_by=None
            )
        return readable_memories(actor, include_deleted=True)

    def shown_to(self, actor: Actor, ids: Collection[UUID]) -> dict[UUID, Memory]:
        shown = super().shown_to(actor, ids)
        usage.note_given(actor, "list", [m for m in shown.values() if not _is_private(actor, m)])
        return shown

    def title(self, actor: Actor, row: Memory) -> str:
        return "A private memory" if _is_private(actor, row) else row.title

    def shown(self, actor: Actor, row: Memory, field: str, noted: Any) -> Any:
        if field == "user_key":
            return noted and user_id_of(UUID(noted))
        if field == "masked_values":
            return None
        if field not in WORDED:
            return noted is not None if field == "hold" else super().shown(actor, row, field, noted)
        then = _at_version(row, noted)
        if not actor.is_tenant_admin or _is_private(actor, row, then):
            return None
        value = getattr(then, field)
        return (
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        )

    def differ(self, row: Memory, field: str, before: Any, after: Any) -> bool:
        return field in WORDED and self.meaning(row, field, before) != self.meaning(
            row, field, after
        )

    def require_may_undo(self, actor: Actor, row: Memory) -> None:
        is_reviewable = actor.agent is None and row.visibility != Visibility.AGENT
        if not is_reviewable:
            access.require(actor, access.Action.EDIT, row)


def _would_disclose(journal: Revision, memory: Memory, columns: dict[str, Any]) -> bool:
    """Words and readers go back each by itself, and may then meet for the first time."""
    if columns.keys().isdisjoint({*TEXT_FIELDS, "masked_values", "visibility"}):
        return False
    journal.flush()
    then, states = copy(memory), [memory, *memory.versions.all()]
    vars(then).update(columns)
    as_wide = [each for each in states if WIDTH[each.visibility] >= WIDTH[then.visibility]]
    shared = _words_of(*as_wide)
    return any(words not in shared for words in _words_of(then))


def _words_of(*states: MemoryState) -> list[tuple[str, object]]:
    parts = ("title", "source_uri", "predicate", "object_value")
    found: list[tuple[str, object]] = [("content", state.content) for state in states]
    found += [(part, words) for s in states for part in parts if (words := wording(s, part))]
    values = (value for state in states for some in state.masked_values.values() for value in some)
    found += [("vaulted", each) for each in values if isinstance(each, dict) and "sealed" in each]
    return found + [("metadata", entry) for state in states for entry in state.metadata.items()]


def _hold_if_suspect(journal: Revision, memory: Memory) -> None:
    """An approval was of the words that it had then."""
    threats = memory.system_metadata.get(THREATS, [])
    if reasons := reasons_to_hold(replace(journal.actor, agent=None), memory.visibility, threats):
        hold = {"reasons": reasons, "since_version": memory.version, "by": memory.agent_id}
        journal.set(memory, "hold", {"hold": hold})


def _is_private(actor: Actor, memory: Memory, *earlier: MemoryState) -> bool:
    """An administrator reads a private memory by its id, and never in a list."""
    is_private = any(state.visibility == Visibility.AGENT for state in (memory, *earlier))
    return is_private and memory.agent_id != actor.agent_id


def _at_version(memory: Memory, number: int) -> MemoryState:
    if number == memory.version:
        return memory
    read: dict[int, Version | None] = vars(memory).setdefault("_versions_read", {})
    if number not in read:
        read[number] = memory.versions.filter(version=number).first()
    return read[number] or memory


def _columns(memory: Memory, fields: Fields) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name, value in fields.items():
        if name in GUESSED_UNLESS:
            columns[GUESSED_UNLESS[name]] = value is not None
        if len(WORDED.get(name, ())) > 1 and name not in GUESSED_UNLESS:
            columns |= zip(WORDED[name], value, strict=True)
        elif name != THREATS:
            columns[_IN_NO_VERSION.get(name, name)] = value
    content = columns.get("content", memory.content)
    is_guessed = not columns.get("title_is_stated", memory.title_is_stated)
    if is_guessed and ("title" in columns or content != memory.content):
        columns["title"] = guess_title(content)
    if columns.get("type_is_stated") is False:
        columns["memory_type"] = guess_type(content)
    start, end = (columns.get(n, getattr(memory, n)) for n in ("ts_valid_start", "ts_valid_end"))
    return columns | ({"ts_valid_end": start} if start and end and end < start else {})


def _notes_for(memory: Memory, changes: dict[str, Any]) -> dict[str, Any]:
    """What was found in these very words, a reviewer's verdict included, or else a new scan."""
    state = Version(**memory.state() | changes)
    for version in memory.versions.filter(content_digest=state.content_digest).order_by("-version"):
        if all(is_worded_alike(state, version, part) for part in WORDED):
            return dict(version.system_metadata)
    try:
        threats = threats_in(state.state())
    except RefusedByPolicy as refusal:
        threats = refusal.details[THREATS]
    return _with_threats(memory.system_metadata, threats)


def _with_threats(notes: dict[str, Any], threats: list[str]) -> dict[str, Any]:
    return {name: note for name, note in (notes | {THREATS: threats}).items() if note}


def follow_expiry(pending: Revision, touched: Touched) -> None:
    """A memory that was deleted at its time comes back if that time is taken back."""
    expiries = Effect.objects.filter(thing_id__among=touched.get("memory", ()), cause=EXPIRY)
    for memory in Memory.objects.filter(id__in=expiries.values("thing_id"), status=Status.DELETED):
        if not memory.has_expired:
            effects = [e for e in pending.standing(memory, ["status"]) if e.cause == EXPIRY]
            lift(pending, effects, "restore", follows=True)


class LinkKeeper(Keeper[Link]):
    def withdrawable(self) -> QuerySet[Link]:
        """Guessed links go with the memory whose words they rest on."""
        return Link.objects.filter(origin=Origin.AGENT).exclude(relation__in=LINEAGE)

    def withdrawal(self, row: Link, rollback_id: UUID) -> Fields:
        return {STANDING: False}

    def events(self, row: Link, fields: Fields, action: str) -> list[Event]:
        # What becomes of a link between two versions of a fact is logged with the memories.
        is_stated = row.relation not in LINEAGE and row.origin == Origin.AGENT
        return [link_event(action, row)] if is_stated or action == "retract" else []

    def visible(self, actor: Actor) -> QuerySet[Link]:
        seen = readable_memories(actor)
        return Link.objects.filter(source__in=seen, target__in=seen)

    def title(self, actor: Actor, row: Link) -> str:
        return f"Link: {row.get_relation_display().lower()}"


def link_event(action: str, link: Link) -> Event:
    names = ("source_id", "relation", "target_id", "origin")
    return Event(action, "link", link.id, {name: getattr(link, name) for name in names})

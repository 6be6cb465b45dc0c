"""Windows of a transcript: every event is kept as a source, and the telling ones become beads."""

import hashlib
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Greatest, JSONObject, Now
from pydantic import BeforeValidator, Field, model_validator

from audit import services as audit
from core.actor import Actor
from core.digests import private_digest
from core.errors import Conflict, Forbidden, RefusedByPolicy
from core.locks import Lock
from core.schema import Input, Label, Moment, Name, Output, storable
from governance import access
from governance.identity import save_enrolment_now
from governance.models import Visibility
from governance.policy import governance_settings
from governance.screening import Screen
from governance.users import enrol_users
from knowledge.causes import beads, judged_links
from knowledge.causes.capture import Capture, new_source
from knowledge.causes.turns import SessionId
from memory.documents.collections import Collection
from memory.documents.schemas import Document, Match, Search, Upsert
from memory.erased.tombstones import erased_keys
from memory.models import Source, Watermark
from memory.policy import interviewer_settings
from memory.writing.creating import write_together
from memory.writing.revising import revision

Seq = Annotated[int, Field(strict=True, ge=0, lt=2**53)]


class Event(Input):
    seq: Seq
    ts: Moment
    role: Label
    kind: Label
    content: Annotated[str, Field(max_length=8000), BeforeValidator(storable)]
    session_id: SessionId | None = None
    tool: Label | None = None
    outcome: Label | None = None


class Window(Input):
    node_id: SessionId
    """Names the transcript. It belongs to the first agent that submits it."""
    cursor_from: Seq
    cursor_to: Seq
    events: Annotated[list[Event], Field(min_length=1, max_length=500)]
    fleet_id: Name | None = None
    command_id: Label | None = None
    """Kept with each event."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        bounds = [self.cursor_from - 1, *(event.seq for event in self.events), self.cursor_to + 1]
        if any(earlier >= later for earlier, later in pairwise(bounds)):
            raise ValueError(
                "Each event's seq must be above the last, and from cursor_from to cursor_to"
            )
        return self


class Submitted(Output):
    status: Literal["committed", "partial"]
    watermark: int
    memories_written: int
    errors: int
    """How many events the tenant's policy refused. The watermark passes them."""


def submit_window(*, actor: Actor, window: Window) -> Submitted:
    """Each event commits by itself, so a window that is cut short can be sent again."""
    if not interviewer_settings.current().enabled:
        raise Forbidden(
            'Transcripts are off. To take them, PUT /settings {"interviewer": {"enabled": true}}.',
            code="INTERVIEWER_DISABLED",
        )
    mark = _claim(actor, window)
    keys = {e.seq: private_digest("event", window.node_id, e.seq) for e in window.events}
    stored = set(Source.objects.filter(key__in=keys.values()).values_list("key", flat=True))
    stored |= erased_keys(keys.values())
    quiet: list[Source] = []
    told: set[str] = set()
    written = errors = 0
    for event in (event for event in window.events if keys[event.seq] not in stored):
        try:
            capture = _capture(actor, window, event, keys[event.seq])
            capture.sketches = [each for each in capture.sketches if each.content not in told]
            told |= {sketch.content for sketch in capture.sketches}
            if capture.sketches:
                written += _store(capture, window.fleet_id)
            else:
                quiet.append(capture.source)
        except RefusedByPolicy:
            errors += 1

    with revision(actor, only_adds=True) as pending:
        Source.objects.bulk_create(quiet, ignore_conflicts=True)
        moved = {"last_seq": Greatest("last_seq", window.cursor_to), "updated_at": Now()}
        Watermark.objects.filter(id=mark.id).update(**moved)
        detail = {"events": len(keys) - len(stored), "memories": written, "refused": errors}
        pending.note(audit.Event("submit", "transcript", mark.doc_id, detail))
        mark.refresh_from_db()
    status: Any = "partial" if errors else "committed"
    return Submitted(
        status=status, watermark=mark.last_seq, memories_written=written, errors=errors
    )


def _claim(actor: Actor, window: Window) -> Watermark:
    author = access.require_author(actor, window.fleet_id)
    save_enrolment_now(actor)
    doc_id = f"wm_{hashlib.sha1(window.node_id.encode(), usedforsecurity=False).hexdigest()}"
    owner = {"agent_id": author.agent_id, "fleet_id": window.fleet_id or author.fleet_id}
    with transaction.atomic():
        enrol_users([actor.user])
        mark, _ = Watermark.objects.get_or_create(
            doc_id=doc_id, defaults={**owner, "user_key": actor.user_key}
        )
    if (mark.agent_id, mark.user_key) != (author.agent_id, actor.user_key):
        raise Conflict(
            "Another agent or end user has sent a transcript with this node_id. Use another."
        )
    return mark


def _capture(actor: Actor, window: Window, event: Event, key: str) -> Capture:
    # Nobody chose these words for keeping, so they are masked whatever the tenant's policy.
    screen = Screen("log", governance_settings.current().pii.at_least_the_default())
    notes = event.model_dump(include={"kind", "tool", "outcome"}) | {
        "command_id": window.command_id
    }
    source, masked = new_source(
        actor,
        {
            "turns": [{"role": event.role, "content": event.content}],
            "metadata": {name: value for name, value in notes.items() if value},
        },
        session_id=event.session_id or window.node_id,
        turn_id=str(event.seq),
        at=event.ts,
        fleet_id=window.fleet_id,
        visibility=Visibility.TEAM,
        screen=screen,
    )
    source.key = source.digest = key
    source.position = event.seq
    sketches = beads.from_event(source.data["turns"][0]["content"])
    return Capture(actor, source, masked, Visibility.TEAM, sketches, {"source": "interviewer"})


@transaction.atomic
def _store(capture: Capture, fleet_id: str | None) -> int:
    Lock.named(capture.source.key).take()
    if Source.objects.filter(key=capture.source.key).exists():
        return 0
    capture.guess(ignored=set())
    with write_together(capture.actor, capture.drafts(), fleet_id) as (pending, made):
        capture.store(pending, made)
        judged_links.enqueue(made[0], capture.shortlist, may_retype=False)
    return len(made)


_READ_ONLY = "Only the server writes to this collection: it notes how far transcripts were read."


class Watermarks(Collection):
    """Clients read how far a transcript has come as a document. Only a submission moves it."""

    def rows(self, actor: Actor, action: access.Action) -> QuerySet[Any]:
        readable = Watermark.objects.filter(access.permitted(actor, action), last_seq__gte=0)
        return readable.alias(body=JSONObject(last_seq="last_seq"))

    def sizes(self, actor: Actor, fleet_id: str | None) -> dict[str, int]:
        return {}

    def hand_over(self, actor: Actor, through: str, rows: Iterable[Watermark]) -> list[Document]:
        return [
            Document.model_validate(
                vars(mark) | {"collection": self.name, "data": {"last_seq": mark.last_seq}}
            )
            for mark in rows
        ]

    def find(self, actor: Actor, doc_id: str) -> Any:
        return self.rows(actor, access.Action.READ).filter(doc_id=doc_id).first()

    def put(self, actor: Actor, upsert: Upsert) -> Document:
        raise Forbidden(_READ_ONLY)

    def delete(self, actor: Actor, doc_id: str) -> None:
        raise Forbidden(_READ_ONLY)

    def search(self, actor: Actor, request: Search) -> list[Match]:
        return []

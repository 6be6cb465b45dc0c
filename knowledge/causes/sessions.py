"""Starting and flushing a session. Each leaves a marker that holds ids, and none of their text."""

from typing import Annotated, Any, Literal
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from pydantic import Field, StrictBool

from audit import services as audit
from audit.changes.journal import journal
from audit.models import Kind
from core.actor import Actor
from core.digests import private_digest
from core.ids import new_id
from core.schema import Input, Label, Output
from core.tokens import estimate_tokens
from governance import access
from governance.models import Visibility
from governance.screening import Screen
from knowledge.causes import window
from knowledge.causes.beads import BeadReply, describe_bead, with_marks
from knowledge.causes.capture import lock_sessions
from memory import usage
from memory.marks import Marked
from memory.models import Bead, MemoryType, Status
from memory.search.packing import PREAMBLE
from memory.writing.creating import write_together
from memory.writing.schemas import ServerDraft

MaxItems = Annotated[int, Field(ge=1, le=200)]
_USUAL = {"token_budget": 1200, "max_beads": 12}


class Start(Input):
    session_id: Label
    source: Label | None = None
    """What started it, such as the name of a hook."""
    max_items: MaxItems = 80


class Flush(Input):
    session_id: Label
    source: Label | None = None
    flush_tx_id: Label | None = None
    """A flush with the same id gets the first reply again."""
    promote: StrictBool = True
    """Whether to promote your beads that are worth it. They then never fade or shrink."""
    token_budget: Annotated[int, Field(strict=True, ge=50, le=100_000)] = _USUAL["token_budget"]
    max_beads: Annotated[int, Field(strict=True, ge=1, le=200)] = _USUAL["max_beads"]


class Record(Marked):
    id: UUID
    type: str
    status: str
    title: str
    summary: list[str]


class Budget(Output):
    token_budget: int
    tokens: int


class Continuity(Output):
    authority: Literal["checkpoint", "live"]
    """Whether a flush or a start chose these beads, or none has and they were chosen now."""
    records: list[Record]
    included_bead_ids: list[UUID]
    text: str
    """The same, quoted as data for a prompt. Empty if there is nothing."""
    meta: Budget


class Started(Continuity):
    bead_id: UUID
    created: bool


class FlushResult(Output):
    included_bead_ids: list[UUID] = []
    excluded_bead_ids: list[UUID] = []
    promoted: int = 0
    compacted: int = 0


class Flushed(Output):
    ok: Literal[True] = True
    skipped: bool
    """True if the session has had no turn since its last flush."""
    flush_tx_id: str
    checkpoint_bead_id: UUID | None
    result: FlushResult


def _own_beads(actor: Actor) -> QuerySet[Bead]:
    return Bead.objects.filter(agent_id=actor.agent_id, memory__user_key=actor.user_key)


def _markers(actor: Actor, session_id: str | None = None) -> QuerySet[Bead]:
    """Newest first."""
    own = _own_beads(actor).filter(source=None).order_by("-memory")
    standing = own.filter(memory__withdrawn_by=None, memory__deleted_at=None)
    return standing.filter(memory__run_id=session_id) if session_id else standing


def _has_turns_since(actor: Actor, marker: Bead | None, session_id: str) -> bool:
    own = _own_beads(actor).filter(source__agent_id=actor.agent_id, source__run_id=session_id)
    return (own.filter(memory__gt=marker.memory_id) if marker else own).exists()


def _build(actor: Actor, among: list[window.Candidate], limits: dict[str, Any]) -> dict[str, Any]:
    budget, most = limits["token_budget"], limits["max_beads"]
    ids = [str(memory.id) for memory in window.choose(actor, among, budget=budget, most=most)]
    return {"ids": ids, "token_budget": budget, "max_beads": most}


def continuity(*, actor: Actor, session_id: str | None, max_items: int) -> Continuity:
    """The window that was last built for the session, or at all, as the reader may see it now."""
    access.require_unrestricted(actor)
    own = session_id and _markers(actor, Screen("read").label(session_id)).first()
    marker = own or _markers(actor).first()
    built = marker.window if marker else _build(actor, window.candidates(actor), _USUAL)
    found = window.fit_for_a_prompt(actor).in_bulk(built["ids"])
    text, beads = PREAMBLE, list[BeadReply]()
    chosen = [describe_bead(found[id]) for id in map(UUID, built["ids"]) if id in found]
    for bead in window.later_first(with_marks(actor, chosen)):
        # An edit may have made one longer since.
        longer = text + window.entry(bead)
        if len(beads) < max_items and estimate_tokens(longer) <= built["token_budget"]:
            text = longer
            beads.append(bead)
    usage.note_given(actor, "continuity", [found[bead.id] for bead in beads])
    return Continuity(
        authority="checkpoint" if marker else "live",
        records=[Record.model_validate(bead) for bead in beads],
        included_bead_ids=[bead.id for bead in beads],
        text=text.rstrip() if beads else "",
        meta=Budget(
            token_budget=built["token_budget"], tokens=estimate_tokens(text) if beads else 0
        ),
    )


def _enter(actor: Actor, session_id: str) -> str:
    access.require_author(actor, None)
    lock_sessions(actor)
    return Screen("write").label(session_id)


def start_session(*, actor: Actor, start: Start) -> Started:
    with transaction.atomic():
        session_id = _enter(actor, start.session_id)
        starts = _markers(actor, session_id).filter(memory__memory_type=MemoryType.SESSION_START)
        if (marker := starts.first()) is None:
            last = _markers(actor).first()
            built = _build(actor, window.candidates(actor), last.window if last else _USUAL)
            id = _mark(actor, MemoryType.SESSION_START, session_id, start.source, built)
        else:
            id = marker.memory_id
    told = continuity(actor=actor, session_id=start.session_id, max_items=start.max_items)
    return Started(**dict(told), bead_id=id, created=marker is None)


@transaction.atomic
def flush_session(*, actor: Actor, flush: Flush) -> Flushed:
    session_id, name = _enter(actor, flush.session_id), flush.flush_tx_id or new_id().hex
    flushes = _markers(actor, session_id).filter(memory__memory_type=MemoryType.CHECKPOINT)
    key = private_digest("flush", name)
    if repeat := flushes.filter(window__key=key).first():
        return _flushed(name, repeat.memory_id, repeat.window, skipped=False)
    if not _has_turns_since(actor, last := flushes.first(), session_id):
        return _flushed(name, last and last.memory_id, last.window if last else {}, skipped=True)

    among = window.candidates(actor)
    built = _build(actor, among, flush.model_dump())
    own = _own_beads(actor).filter(source__isnull=False, promoted=False)
    worthy = [each.memory.id for each in among if each.deserves_promotion]
    promoted = _promote(actor, own.filter(memory__in=worthy)) if flush.promote else 0
    spared = [*worthy, *built["ids"]]
    built |= {
        "key": key,
        "promoted": promoted,
        "compacted": own.filter(compacted=False).exclude(memory__in=spared).update(compacted=True),
        "excluded": [str(c.memory.id) for c in among if str(c.memory.id) not in built["ids"]],
    }
    id = _mark(actor, MemoryType.CHECKPOINT, session_id, flush.source, built)
    return _flushed(name, id, built, skipped=False)


def _promote(actor: Actor, beads: QuerySet[Bead]) -> int:
    with journal(actor, Kind.WRITE) as pending:
        for bead in beads:
            pending.set(bead, "promote", {"promoted": True, "compacted": False})
    return len(beads)


def _flushed(name: str, id: Any, built: dict[str, Any], *, skipped: bool) -> Flushed:
    result = FlushResult(
        included_bead_ids=built.get("ids", []),
        excluded_bead_ids=built.get("excluded", []),
        **{} if skipped else {count: built[count] for count in ("promoted", "compacted")},
    )
    return Flushed(skipped=skipped, flush_tx_id=name, checkpoint_bead_id=id, result=result)


def _mark(
    actor: Actor, kind: MemoryType, session_id: str, origin: str | None, built: dict[str, Any]
) -> UUID:
    draft = ServerDraft(
        content=f"{kind.label}, with {len(built['ids'])} beads in the window.",
        memory_type=kind,
        visibility=Visibility.AGENT,
        status=Status.ARCHIVED,
        run_id=session_id,
        metadata={"source": origin} if origin else None,
        occasion=new_id().hex,
    )
    with write_together(actor, [draft], None) as (pending, (marker,)):
        Bead.objects.create(memory=marker, agent_id=marker.agent_id, window=built)
        counts: dict[str, Any] = {
            name: built[name] for name in ("promoted", "compacted") if name in built
        }
        pending.note(audit.Event(kind.value, "session", marker.id, counts))
    return marker.id

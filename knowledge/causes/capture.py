"""From what was said to a source, its beads and their links, in one commit."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from audit import services as audit
from audit.changes.keepers import Fields, Keeper, keeper_of
from core.actor import Actor
from core.digests import private_digest
from core.errors import FleetloreError, TooLarge
from core.locks import Lock
from core.schema import validated
from core.users import key_for_user
from governance import access
from governance.models import Visibility
from governance.redaction.traces import Path
from governance.screening import Screen, threats_in
from knowledge.causes import beads, chats, judged_facts, judged_links, links
from knowledge.causes.beads import Sketch
from knowledge.causes.guessed_links import Guess, Guesser
from knowledge.causes.turns import MAX_TURN_BYTES, Quarantined, StatedBead, Turn, TurnReceipt
from memory.erased.tombstones import Erased, erased_keys
from memory.masked.gathering import gather
from memory.masked.known import Known
from memory.masked.values import Masked, Value, masked_in, stored_values
from memory.models import LIVE_STATUSES, Bead, Link, Memory, Origin, Relation, Source, Status
from memory.selectors import access_memory, keep_from_erasure, lock_memories, readable_memories
from memory.writing.creating import write_together
from memory.writing.judging import WIDTH, reasons_to_hold
from memory.writing.keeper import link_event
from memory.writing.preparing import with_shown_user
from memory.writing.revising import Revision
from memory.writing.schemas import ServerDraft
from memory.writing.superseding import supersede

_RECENT_TURNS = 5
_MOST_GUESSED_IN_A_CHAT = 3

AFTER_CAPTURE: list[Callable[[list[Memory]], None]] = []
"""Each gets a turn's beads once they are committed, and before the reply."""


@dataclass
class Capture:
    """A source on its way in."""

    actor: Actor
    source: Source
    masked: list[Masked]
    visibility: str
    sketches: list[Sketch] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    guesses: list[list[Guess]] = field(default_factory=list)
    shortlist: list[UUID] = field(default_factory=list)
    is_chat: bool = False

    def guess(self, ignored: set[UUID]) -> None:
        source = self.source
        session = Source.objects.filter(**source.session())
        earlier = session.filter(said_at__lte=source.said_at, replaced_by=None).exclude(
            key=source.key
        )
        latest = earlier.order_by("-said_at", "-position")[:_RECENT_TURNS]
        recent = readable_memories(self.actor).filter(
            bead__source__in=latest, status__in=LIVE_STATUSES
        )
        in_order = recent.order_by("-bead__source__said_at", "-bead__source__position", "id")
        guesser = Guesser(access.for_one_user(self.actor), source.run_id, list(in_order), ignored)
        telling = self.sketches
        if self.is_chat:
            telling = [each for each in telling if each.kind in beads.WORTH_THEIR_OWN]
            telling = telling[:_MOST_GUESSED_IN_A_CHAT]
        self.guesses = [guesser.links_for(s) if s in telling else [] for s in self.sketches]
        best = sorted(guesser.considered, key=lambda id: -guesser.considered[id])
        self.shortlist = list(dict.fromkeys([*(memory.id for memory in guesser.recent[:1]), *best]))

    def drafts(self) -> list[ServerDraft]:
        # The turn's `data` has the metadata that its beads carry.
        fields = (each._replace(path=each.path[each.path[0] == "data" :]) for each in self.masked)
        known = Known(fields, is_cut=True)
        return [
            ServerDraft(
                content=sketch.content,
                title=sketch.title,
                memory_type=sketch.kind,
                visibility=Visibility(self.visibility),
                run_id=self.source.run_id,
                # In a chat, what is said later may take the place of what was said before.
                ts_valid_start=self.source.said_at + timedelta(microseconds=place * self.is_chat),
                occasion=f"{self.source.id} {place}",
                metadata=self.metadata,
                known=known,
                **sketch.stated,
            ).with_notes(sketch.notes)
            for place, sketch in enumerate(self.sketches)
        ]

    def store(self, pending: Revision, made: list[Memory]) -> list[Link]:
        """Returns the links that were guessed."""
        self.source.masked_values = stored_values(self.masked, self.source.id)
        self.source.save(force_insert=True)
        pending.note(audit.Event("create", "source", self.source.id, {"beads": len(made)}))
        Bead.objects.bulk_create(
            Bead(memory=m, source=self.source, agent_id=m.agent_id) for m in made
        )
        if not self.guesses:
            return []
        main, *others = made
        # What else a turn concludes, it concludes from what it is mainly about.
        ends = [(other.id, Relation.CAUSED_BY, main.id, 0.6) for other in others]
        ends = [] if self.is_chat else ends
        kept = keep_from_erasure({guess.other for guesses in self.guesses for guess in guesses})
        for memory, guesses in zip(made, self.guesses, strict=True):
            for guess in (guess for guess in guesses if guess.other in kept):
                source, target = (
                    (guess.other, memory.id) if guess.is_effect else (memory.id, guess.other)
                )
                ends.append((source, guess.relation, target, guess.confidence))
        guessed = Link.objects.bulk_create(
            Link(
                source_id=source,
                relation=relation,
                target_id=target,
                confidence=confidence,
                origin=Origin.HEURISTIC,
                agent_id=main.agent_id,
            )
            for source, relation, target, confidence in ends
        )
        pending.note(*(link_event("guess", link) for link in guessed))
        return guessed

    def ask_an_llm(self, made: list[Memory], *, may_retype: bool) -> None:
        if not self.is_chat:
            judged_links.enqueue(made[0], self.shortlist, may_retype=may_retype)
            return
        judged_facts.enqueue(self.source)
        if linked := [bead for bead, guesses in zip(made, self.guesses, strict=True) if guesses]:
            judged_links.enqueue(linked[0], self.shortlist, may_retype=False)


def new_source(
    actor: Actor,
    said: dict[str, Any],
    *,
    session_id: str,
    turn_id: str,
    at: datetime,
    fleet_id: str | None,
    visibility: str,
    screen: Screen,
) -> tuple[Source, list[Masked]]:
    """Redacted and scanned, with what was masked. It has no `key` or `digest` yet."""
    author = access.require_author(actor, fleet_id)
    said = with_shown_user(said, actor.user)
    fields = screen.fields({"data": said, "run_id": session_id, "turn_id": turn_id})
    threats = threats_in(fields)
    source = Source(
        **fields,
        agent_id=author.agent_id,
        fleet_id=fleet_id or author.fleet_id,
        user_key=actor.user_key,
        # Reviewers see beads, so a turn that would need a review stays its author's.
        visibility=Visibility.AGENT if reasons_to_hold(actor, visibility, threats) else visibility,
        threats=threats,
        said_at=at,
    )
    return source, gather(source, screen, author.agent_id)


def lock_sessions(actor: Actor) -> None:
    """Taken before an agent promotes or compacts beads, which it does in no fixed order."""
    Lock.named(private_digest("sessions", actor.agent_id, actor.user_key)).take()


@transaction.atomic
def capture_turn(*, actor: Actor, turn: Turn) -> TurnReceipt:
    said, updates = turn.said(), turn.crawler_updates
    if len(json.dumps(said, ensure_ascii=False).encode()) > MAX_TURN_BYTES:
        raise TooLarge(f"A turn holds up to {MAX_TURN_BYTES:,} bytes of JSON.")
    key = private_digest("turn", actor.agent_id, turn.session_id, turn.turn_id)
    key = key_for_user(key, actor.user_key)
    Lock.named(key).take()
    known = list(Source.objects.filter(key=key, user_key=actor.user_key).order_by("-created_at"))
    words = private_digest("said", said["turns"], updates.model_dump(exclude_defaults=True))
    actor, fleet_id, visibility = _readers(actor, turn, known)
    source, masked = new_source(
        actor,
        said,
        session_id=turn.session_id,
        turn_id=turn.turn_id,
        at=turn.occurred_at or timezone.now(),
        fleet_id=fleet_id,
        visibility=visibility,
        screen=Screen("write"),
    )
    if erased_keys([key]):
        raise Erased
    same = next((each for each in known if each.digest.startswith(words)), None)
    if same and _is_repeat(turn, source, masked, same):
        return _receipt(same, duplicate=True)
    source.key, source.digest = key, f"{words} {source.id}" if same else words

    replaced = next((each for each in known if each.replaced_by_id is None), None)
    # Those of every revision, since a rollback may have brought an earlier one back.
    outgoing = _bead_ids(known)
    if replaced and turn.occurred_at is None:
        source.said_at = replaced.said_at
    source.position = replaced.position if replaced else int(source.created_at.timestamp() * 1e6)
    stated = sorted(updates.beads_create, key=lambda bead: bead.creation_role != "current_turn")
    capture = Capture(actor, source, masked, visibility, metadata=source.data["metadata"])
    capture.is_chat = actor.user is not None
    capture.sketches = _sketches(stated, source.data["turns"], is_chat=capture.is_chat)
    if updates.associations is None:
        capture.guess(ignored=set(outgoing))

    if updates.reviewed_beads:
        lock_sessions(actor)
    only_adds = not (outgoing or updates.named_ids() or updates.associations)
    with write_together(actor, capture.drafts(), fleet_id, only_adds=only_adds) as (pending, made):
        guessed = capture.store(pending, made)
        if replaced:
            Source.objects.filter(id=replaced.id).update(replaced_by=source)
            _retire(pending, outgoing, made[0])
        names = {bead.id: memory.id for bead, memory in zip(stated, made, strict=False) if bead.id}
        quarantined = _associate(pending, turn, names | {"$current_turn": made[0].id})
        for review in updates.reviewed_beads:
            _review(pending, review.bead_id, promoted=review.promotion_state == "promoted")
        if capture.guesses and turn.authoring_mode != "inline":
            capture.ask_an_llm(made, may_retype=not stated)
    for step in AFTER_CAPTURE:
        transaction.on_commit(partial(step, made), robust=True)
    return _receipt(
        source,
        duplicate=False,
        replaces_hash=replaced and replaced.content_hash,
        links_stated=len(updates.associations or []) - len(quarantined),
        links_guessed=len(guessed),
        links_quarantined=len(quarantined),
        quarantined=quarantined,
    )


def _sketches(stated: list[StatedBead], messages: list[Any], *, is_chat: bool) -> list[Sketch]:
    own = [bead.sketch() for bead in stated]
    if is_chat:
        return own + chats.from_chat(messages, only_facts=bool(own))
    return own or beads.from_turn([message["content"] for message in messages])


def _readers(actor: Actor, turn: Turn, known: list[Source]) -> tuple[Actor, str | None, str]:
    """Who writes, to which fleet and how widely. `known` are the turn's revisions, last first."""
    beads = Memory.objects.filter(bead__source__in=known[:1])
    # A turn holds the words of all its beads, and any of them may have been narrowed since.
    had = min(beads.values_list("visibility", flat=True), key=WIDTH.__getitem__, default=None)
    visibility = turn.visibility if had is None or "visibility" in turn.model_fields_set else had
    if visibility != had or turn.fleet_id or actor.agent is None:
        return actor, turn.fleet_id, visibility
    if (fleet_id := known[0].fleet_id) is None or visibility != Visibility.TEAM:
        # Or it would go to the agent's home, which it may have got or changed since.
        actor = replace(actor, agent=replace(actor.agent, fleet_id=fleet_id))
    return actor, fleet_id, visibility


def _is_repeat(turn: Turn, new: Source, masked: list[Masked], old: Source) -> bool:
    """Of two with the same words: whether all else that the turn states is the same too."""
    return (
        ("visibility" not in turn.model_fields_set or new.visibility == old.visibility)
        and turn.fleet_id in (None, old.fleet_id)
        and turn.occurred_at in (None, old.said_at)
        and new.data["metadata"] == old.data.get("metadata", {})
        and (not old.masked_values or _values(masked) == _values(masked_in(old)))
    )


def _values(masked: list[Masked]) -> dict[Path, list[Value | None]]:
    return {each.path: each.values for each in masked if each.path[:2] == ("data", "metadata")}


def _bead_ids(sources: list[Source]) -> list[UUID]:
    drawn = Bead.objects.filter(source__in=sources)
    return list(drawn.order_by("memory").values_list("memory", flat=True))


def _receipt(source: Source, **more: Any) -> TurnReceipt:
    ids = _bead_ids([source])
    return TurnReceipt(
        event_id=source.id, bead_id=ids[0], bead_ids=ids, content_hash=source.content_hash, **more
    )


def _retire(pending: Revision, outgoing: list[UUID], successor: Memory) -> None:
    for old in lock_memories(pending.actor, outgoing).values():
        if old.status not in LIVE_STATUSES or not access.allows(
            pending.actor, access.Action.EDIT, old
        ):
            continue
        if successor.hold is None and old.ts_valid_start == successor.ts_valid_start:
            supersede(pending, old=old, new=successor)
        else:
            pending.change(old, "status_update", {"status": Status.OUTDATED})


def _associate(pending: Revision, turn: Turn, names: dict[str, UUID]) -> list[Quarantined]:
    statements, refused = {}, dict[int, FleetloreError]()
    for index, association in enumerate(turn.crawler_updates.associations or []):
        fields = association.model_dump()
        for end in ("source_bead_id", "target_bead_id"):
            fields[end] = names.get(fields[end], fields[end])
        try:
            fields["reason_text"] = links.checked_reason(association.reason_text)
            statements[index] = validated(links.Statement, fields)
        except FleetloreError as error:
            refused[index] = error
    ends = {id for each in statements.values() for id in (each.source_id, each.target_id)}
    locked = lock_memories(pending.actor, ends)
    for index, statement in statements.items():
        try:
            links.state_link(pending, locked, statement)
        except FleetloreError as error:
            refused[index] = error
    return [
        Quarantined(index=i, code=e.code, message=e.message) for i, e in sorted(refused.items())
    ]


def _review(pending: Revision, bead_id: UUID, *, promoted: bool) -> None:
    access.require(pending.actor, access.Action.EDIT, access_memory(pending.actor, bead_id))
    changes = {"promoted": promoted} | ({"compacted": False} if promoted else {})
    if bead := Bead.objects.filter(memory=bead_id).exclude(promoted=promoted).first():
        pending.set(bead, "promote" if promoted else "demote", changes)


class BeadKeeper(Keeper[Bead]):
    def events(self, row: Bead, fields: Fields, action: str) -> list[audit.Event]:
        return [audit.Event(action, "memory", row.memory_id)]

    def title(self, actor: Actor, row: Bead) -> str:
        return keeper_of("memory").title(actor, row.memory)

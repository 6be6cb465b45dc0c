"""The write pipeline: authorise, redact, deduplicate, chunk, embed, then store in one commit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from uuid import UUID

from django.db import IntegrityError
from django.db.models import Max, Q
from django.utils import timezone

from audit.models import Kind
from core.actor import Actor
from core.digests import private_digest
from core.errors import Conflict, FleetloreError, NotFound, Unavailable
from governance import access
from governance.identity import save_enrolment
from governance.refusals import refusal_event
from governance.users import enrol_users
from memory import usage
from memory.erased.tombstones import Erased, erased_keys
from memory.in_service import (
    LIVE,
    is_live,
)
from memory.indexing import traits, vectors
from memory.masked.values import stored_values
from memory.models import Memory, MemoryType, Status, Version
from memory.selectors import lock_memories
from memory.writing import chunking, deriving, duplicates
from memory.writing.preparing import Write, prepare
from memory.writing.revising import EXPIRY, Revision, embed_passages, revision
from memory.writing.schemas import Draft
from memory.writing.superseding import supersede
from tenants.limits import Meter, require_quota

_STORE_RETRIES = 3

AFTER_REPEAT: list[Callable[[Revision, Memory], None]] = []
"""Each gets a locked memory that its author has just said again."""


def write_memory(*, actor: Actor, draft: Draft, fleet_id: str | None = None) -> Memory:
    outcome = write_memories(actor=actor, drafts={0: draft}, fleet_id=fleet_id)[0]
    if isinstance(outcome, FleetloreError):
        raise outcome
    return outcome


def write_memories(
    *,
    actor: Actor,
    drafts: Mapping[int, Draft],
    fleet_id: str | None = None,
    attempt_id: str | None = None,
    is_bulk: bool = False,
) -> dict[int, Memory | FleetloreError]:
    """Answers for each draft by its number. One that is refused does not hold up the others."""
    batch = Batch(actor, is_bulk=is_bulk)
    batch.prepare(drafts, fleet_id, attempt_id)
    if is_bulk:
        batch.drop_erased()
    batch.drop_duplicates()
    batch.embed()
    batch.store()
    return {number: write.memory for number, write in batch.writes.items()} | batch.refused


@contextmanager
def write_together(
    actor: Actor, drafts: Sequence[Draft], fleet_id: str | None, *, only_adds: bool = True
) -> Iterator[tuple[Revision, list[Memory]]]:
    """All of the drafts or none, in one commit with what the caller adds. None may be a repeat.

    Inside, the memories are stored, and nothing holds the audit chain yet.
    """
    batch = Batch(actor, is_bulk=False)
    batch.prepare(dict(enumerate(drafts)), fleet_id, None)
    batch.embed()
    with revision(actor, Kind.WRITE, only_adds=only_adds) as pending:
        batch.add_writes(pending, {})
        for error in batch.refused.values():
            raise error
        pending.metered_writes = len(drafts)
        pending.note(*save_enrolment(actor))
        pending.insert_new()
        yield pending, [write.memory for write in batch.writes.values()]


def preview_memory(*, actor: Actor, draft: Draft, fleet_id: str | None = None) -> Memory:
    """The memory that a write would make. Nothing is stored."""
    write = prepare(actor, draft, fleet_id)
    chunking.make_chunks(write.memory, write.passages.texts)
    return write.memory


class Batch:
    """Writes on their way through the pipeline. Each step moves some from `writes` to `refused`."""

    def __init__(self, actor: Actor, *, is_bulk: bool) -> None:
        self.actor = actor
        self.writes: dict[int, Write] = {}
        self.refused: dict[int, FleetloreError] = {}
        self._is_bulk = is_bulk
        self._expired_copies: list[UUID] = []
        self._actors: set[Actor] = set()

    @contextmanager
    def judging(self, number: int) -> Iterator[None]:
        try:
            yield
        except FleetloreError as error:
            self._refuse(number, error)

    def _refuse(self, number: int, error: FleetloreError) -> None:
        self.writes.pop(number, None)
        self.refused[number] = error

    def prepare(
        self, drafts: Mapping[int, Draft], fleet_id: str | None, attempt_id: str | None
    ) -> None:
        access.require_author(self.actor, fleet_id)
        for number, draft in drafts.items():
            with self.judging(number):
                self.writes[number] = write = prepare(self.actor, draft, fleet_id)
                if attempt_id is not None:
                    write.memory.attempt_key = private_digest(
                        "attempt", attempt_id, number, write.saying_key
                    )

    def drop_erased(self) -> None:
        """A batch may be a replay. A single write is someone saying it anew.

        Both keys hold the author, so nobody is refused, or told anything, on another's account.
        """
        keys = {
            number: {each.memory.duplicate_key or "", each.saying_key}
            for number, each in self.writes.items()
        }
        erased = erased_keys(key for each in keys.values() for key in each)
        for number in (number for number, each in keys.items() if each & erased):
            self._refuse(number, Erased())

    def drop_duplicates(self) -> None:
        self._actors |= {write.actor for write in self.writes.values()}
        stored = _stored_copies([write.memory for write in self.writes.values()])
        attempts = _first_attempts([copy for copy in stored if copy.attempt_key], self.writes)
        live = [copy for copy in stored if is_live(copy)]
        # An expired copy holds its key until it is deleted, and its job may not have run yet.
        self._expired_copies = [copy.id for copy in live if copy.has_expired]
        originals = {c.duplicate_key: c for c in live if c.id not in self._expired_copies}
        for number, write in list(self.writes.items()):
            if first_attempt := attempts.get(number):
                self._refuse(number, duplicates.RepeatedAttempt(first_attempt))
            elif original := originals.get(write.memory.duplicate_key):
                self._refuse(number, duplicates.Duplicate(original, write.memory.attempt_key))

    def embed(self) -> None:
        if self.writes:
            require_quota(Meter.WRITES, len(self.writes))
        embed_passages([write.passages for write in self.writes.values()])
        strong = {n: w.passages for n, w in self.writes.items() if w.draft.write_mode == "strong"}
        lacking = [passages for passages in strong.values() if passages.vectors is None]
        if lacking and len(self.writes) > 1:
            apart = vectors.try_embed_apart([passages.texts for passages in lacking])
            for passages, made in zip(lacking, apart, strict=True):
                passages.vectors = made
        message = "The embedder is down or refuses this text, and write_mode is strong."
        for number in (n for n, passages in strong.items() if passages.vectors is None):
            self._refuse(number, Unavailable(message))

    def store(self) -> None:
        for _ in range(_STORE_RETRIES):
            writes, refused = dict(self.writes), dict(self.refused)
            try:
                self._store()
                return
            except IntegrityError:
                # The same text was stored since the check. The constraint has named the winner.
                self.writes, self.refused = writes, refused
                self.drop_duplicates()
        self._store()

    def _store(self) -> None:
        repeats = [error for error in self.refused.values() if type(error) is duplicates.Duplicate]
        touched = {repeat.original.id for repeat in repeats} | set(self._expired_copies)
        touched |= {w.draft.supersedes_id for w in self.writes.values() if w.draft.supersedes_id}
        # To write back what one has just recalled is no reason to believe it more.
        originals = [repeat.original.id for repeat in repeats]
        echoed = usage.recalled(self.actor.agent_id or "", originals, before=timezone.now())
        with revision(self.actor, Kind.WRITE, only_adds=not touched) as pending:
            locked: dict[UUID, Memory] = {}
            for actor in {self.actor, *self._actors}:
                locked |= lock_memories(actor, touched, include_deleted=True)
            for memory in locked.values():
                if memory.has_expired:
                    pending.change(
                        memory, "expire", {"status": Status.DELETED}, cause=EXPIRY, follows=True
                    )
            present = {id: memory for id, memory in locked.items() if memory.deleted_at is None}
            for repeat in repeats:
                if repeat.original.id in present.keys() - echoed:
                    pending.reinforce(present[repeat.original.id], repeat.attempt_key)
                    for step in AFTER_REPEAT:
                        step(pending, present[repeat.original.id])
            self.add_writes(pending, present)
            pending.metered_writes = len(self.writes)
            if self.writes:
                pending.note(*save_enrolment(self.actor))
            # A single write's refusal is raised, and recorded by its door.
            if self._is_bulk:
                refusals = [error for error in self.refused.values() if error.audited]
                pending.note(*(refusal_event(error, "bulk item") for error in refusals))

    def add_writes(self, pending: Revision, present: dict[UUID, Memory]) -> None:
        positions = _last_positions([write.memory for write in self.writes.values()])
        in_batch: dict[str | None, Memory] = {}
        sources = deriving.as_they_are(
            pending, [s for w in self.writes.values() for s in w.sources]
        )
        enrol_users(write.actor.user for write in self.writes.values())
        for number, write in list(self.writes.items()):
            memory, old_id = write.memory, write.draft.supersedes_id
            with self.judging(number):
                if memory.duplicate_key in in_batch:
                    raise duplicates.Duplicate(in_batch[memory.duplicate_key])
                deriving.require_unchanged(write.sources, sources)
                if old_id is not None:
                    old = present.get(old_id)
                    if old is None or not access.allows(write.actor, access.Action.READ, old):
                        raise NotFound("supersedes_id: No such memory.")
                    if write.continues and write.continues.visibility != old.visibility:
                        raise Conflict("supersedes_id: Its readers have just changed. Try again.")
                    supersede(pending, old=old, new=memory, actor=write.actor)
                deriving.link_to_sources(memory, write.sources)
                if memory.run_id is not None and _is_turn(memory):
                    positions[memory.run_id] += not getattr(write.draft, "continues_a_turn", False)
                    memory.run_position = positions[memory.run_id]
                memory.masked_values = stored_values(write.masked, memory.id)
                pending.add(memory, write.passages)
                in_batch[memory.duplicate_key] = memory


def _stored_copies(memories: Sequence[Memory]) -> list[Memory]:
    same = Q(duplicate_key__in=[m.duplicate_key for m in memories]) & LIVE
    if attempt_keys := [m.attempt_key for m in memories if m.attempt_key]:
        same |= Q(attempt_key__in=attempt_keys)
    return list(Memory.objects.filter(same).defer("terms"))


def _first_attempts(stored: Sequence[Memory], writes: Mapping[int, Write]) -> dict[int, Memory]:
    """What each write became when it was first sent, whatever has been done to that since."""
    edited = Version.objects.filter(memory__in=[m for m in stored if m.version > 1], version=1)
    firsts = {version.memory_id: version for version in edited}
    sent = {(m.attempt_key, duplicates.key_of_version(m, firsts.get(m.id, m))): m for m in stored}
    return {
        number: first
        for number, write in (writes.items() if sent else ())
        for key in write.keys_once_stored()
        if (first := sent.get((write.memory.attempt_key, key)))
    }


def _is_turn(memory: Memory) -> bool:
    """Turns explain one another. Facts that merely share a run do not."""
    return memory.memory_type == MemoryType.EPISODE or bool(traits.speaker_in(memory.metadata))


def _last_positions(memories: Sequence[Memory]) -> dict[str, int]:
    """Writers who race in one run may get the same position; that only makes them neighbours."""
    positions = {}
    for run_id in {memory.run_id for memory in memories if memory.run_id is not None}:
        last = Memory.objects.filter(run_id=run_id).aggregate(last=Max("run_position"))["last"]
        positions[run_id] = last or 0
    return positions

"""The write pipeline: authorise, redact, deduplicate, chunk, embed, then store in one commit."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.db import IntegrityError
from django.db.models import Max, Q
from django.utils import timezone

from core.actor import Actor, Identity
from core.digests import private_digest
from core.errors import FleetloreError, NotFound, Unavailable
from governance import access
from memory.models import LIVE_STATUSES, Memory
from memory.redacting import redact_fields
from memory.selectors import lock_memories
from memory.writing import chunking, duplicates, labelling
from memory.writing.deleting import expire_memories
from memory.writing.revising import Passages, check_times, embed_passages, revision
from memory.writing.schemas import Draft
from memory.writing.superseding import supersede

_STORE_ATTEMPTS = 4
_STORED_FIELDS = Draft.model_fields.keys() & {field.name for field in Memory._meta.fields}


@dataclass
class _Write:
    draft: Draft
    memory: Memory
    passages: Passages = field(init=False)

    def __post_init__(self) -> None:
        self.passages = Passages(self.memory.content)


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
) -> dict[int, Memory | FleetloreError]:
    """Answers for each draft by its number. One that is refused does not hold up the others."""
    batch = _Batch(actor)
    batch.prepare(drafts, fleet_id, attempt_id)
    batch.drop_duplicates()
    batch.embed()
    batch.store()
    repeats = [error for error in batch.refused.values() if type(error) is duplicates.Duplicate]
    duplicates.reinforce(actor, [repeat.original for repeat in repeats])
    return {number: write.memory for number, write in batch.writes.items()} | batch.refused


def preview_memory(*, actor: Actor, draft: Draft, fleet_id: str | None = None) -> Memory:
    """The memory that a write would make. Nothing is stored."""
    memory = _redacted_memory(access.require_author(actor, fleet_id), draft, fleet_id)
    chunking.make_chunks(memory, chunking.split(memory.content))
    return memory


def _redacted_memory(author: Identity, draft: Draft, fleet_id: str | None) -> Memory:
    given = draft.model_dump(include=_STORED_FIELDS | {"origin"}, exclude_none=True)
    fields, found = redact_fields(given)
    system = {"origin": fields.pop("origin", None), "redactions": dict(found)}
    now = timezone.now()
    memory = Memory(
        **fields,
        title_is_stated=draft.title is not None,
        system_metadata={name: value for name, value in system.items() if value},
        content_digest=duplicates.content_digest(draft.content),
        agent_id=author.agent_id,
        agent_trust=author.trust,
        fleet_id=fleet_id or author.fleet_id,
        created_at=now,
        updated_at=now,
    )
    memory.title = memory.title or labelling.guess_title(memory.content)
    memory.memory_type = memory.memory_type or labelling.guess_type(memory.content)
    memory.ts_valid_start = memory.ts_valid_start or draft.reference_datetime
    memory.duplicate_key = duplicates.duplicate_key(memory)
    check_times(memory)
    return memory


class _Batch:
    """Writes on their way through the pipeline. Each step moves some from `writes` to `refused`."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.writes: dict[int, _Write] = {}
        self.refused: dict[int, FleetloreError] = {}

    @contextmanager
    def _judging(self, number: int) -> Iterator[None]:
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
        author = access.require_author(self.actor, fleet_id)
        for number, draft in drafts.items():
            with self._judging(number):
                memory = _redacted_memory(author, draft, fleet_id)
                if attempt_id is not None:
                    memory.attempt_key = private_digest(
                        "attempt", attempt_id, number, memory.duplicate_key
                    )
                self.writes[number] = _Write(draft, memory)

    def drop_duplicates(self) -> None:
        stored = _stored_copies([write.memory for write in self.writes.values()])
        attempts = {memory.attempt_key: memory for memory in stored if memory.attempt_key}
        originals = {m.duplicate_key: m for m in stored if m.status in LIVE_STATUSES}
        for number, write in list(self.writes.items()):
            if first_attempt := attempts.get(write.memory.attempt_key or ""):
                self._refuse(number, duplicates.RepeatedAttempt(first_attempt))
            elif original := originals.get(write.memory.duplicate_key):
                self._refuse(number, duplicates.Duplicate(original))

    def embed(self) -> None:
        embed_passages([write.passages for write in self.writes.values()])
        for number, write in list(self.writes.items()):
            if write.passages.vectors is None and write.draft.write_mode == "strong":
                self._refuse(number, Unavailable("The embedder is down, and write_mode is strong."))

    def store(self) -> None:
        for attempts_left in reversed(range(_STORE_ATTEMPTS)):
            writes, refused = dict(self.writes), dict(self.refused)
            try:
                return self._store() if self.writes else None
            except IntegrityError:
                if not attempts_left:
                    raise
                # The same text was stored since the check. The constraint has named the winner.
                self.writes, self.refused = writes, refused
                self.drop_duplicates()
        return None

    def _store(self) -> None:
        replaced_ids = {
            w.draft.supersedes_id for w in self.writes.values() if w.draft.supersedes_id
        }
        with revision(self.actor) as pending:
            replaced = lock_memories(self.actor, replaced_ids)
            positions = _next_positions([write.memory for write in self.writes.values()])
            in_batch: dict[str | None, Memory] = {}
            for number, write in list(self.writes.items()):
                memory, old_id = write.memory, write.draft.supersedes_id
                with self._judging(number):
                    if memory.duplicate_key in in_batch:
                        raise duplicates.Duplicate(in_batch[memory.duplicate_key])
                    if old_id is not None:
                        if old_id not in replaced:
                            raise NotFound("supersedes_id: No such memory.")
                        supersede(pending, old=replaced[old_id], new=memory)
                    if memory.run_id is not None:
                        memory.run_position = next(positions[memory.run_id])
                    pending.add(memory, write.passages)
                    in_batch[memory.duplicate_key] = memory


def _stored_copies(memories: Sequence[Memory]) -> list[Memory]:
    same = Q(duplicate_key__in=[m.duplicate_key for m in memories], status__in=LIVE_STATUSES)
    if attempt_keys := [m.attempt_key for m in memories if m.attempt_key]:
        same |= Q(attempt_key__in=attempt_keys)
    copies = Memory.objects.filter(same).only(
        "duplicate_key", "attempt_key", "status", "expires_at"
    )
    if any(copy.expires_at and copy.expires_at <= timezone.now() for copy in copies):
        # An expired copy holds its key until it is deleted, and its job may not have run yet.
        expire_memories()
        copies = copies.all()
    return list(copies)


def _next_positions(memories: Sequence[Memory]) -> dict[str, Iterator[int]]:
    """Writers who race in one run may get the same position; that only makes them neighbours."""
    positions: dict[str, Iterator[int]] = {}
    for run_id in {memory.run_id for memory in memories if memory.run_id is not None}:
        last = Memory.objects.filter(run_id=run_id).aggregate(last=Max("run_position"))["last"]
        positions[run_id] = itertools.count((last or 0) + 1)
    return positions

"""The one way in which stored memories change."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from audit import services as audit
from audit.changes.journal import Journal, is_preview
from audit.changes.keepers import keeper_of
from audit.models import Kind
from core import jobs
from core.actor import Actor, Credential
from core.errors import Invalid
from governance import deleted_agents
from governance.metering import meter_for
from inference.embedding.base import Vector
from memory import usage
from memory.in_service import is_indexed
from memory.indexing import traits, vectors
from memory.indexing.keywords import KeywordChanges, indexed_passages
from memory.mentions import stated_links
from memory.models import Embedding, Memory, Status, Version
from memory.policy import chunking_settings, enqueue_chores, enqueue_enrichment, enqueue_settling
from memory.writing import chunking, duplicates
from memory.writing.wording import is_same, reworded
from tenants.limits import Meter, require_room

EXPIRE_JOB = "expire_memories"
REINFORCEMENT = 0.05

# The log shows these before and after. Of other fields, which hold text, it has only the names.
_LOGGED = {"status", "visibility", "memory_type", "weight", "expires_at", "ts_valid_start"}
_LOGGED |= {"pinned"}
_UNLOGGED = {"content_digest", "title_is_stated", "system_metadata", "deleted_at", "corrected"}
_UNLOGGED |= {"type_is_stated", "retouched_from"}
_AFFECT_INDEX = {
    "content",
    "title",
    "title_is_stated",
    "tags",
    "learned_tags",
    "visibility",
    "ts_valid_start",
    "deleted_at",
    "hold",
    "withdrawn_by_id",
    "user_key",
}

_AFFECT_STANDING = {"content", "status", "visibility", "hold", "withdrawn_by_id"}
_AFFECT_STANDING |= {"ts_valid_start", "metadata", "subject_entity_id", "entity_links"}
_AFFECT_STANDING |= {"predicate", "object_value", "user_key", "masked_values"}

Touched = dict[str, set[UUID]]

FOLLOWERS: list[Callable[["Revision", Touched], None]] = []
"""Each brings what rests on the touched things in line with them, as a part of the same change.

They are asked again until none changes anything. Each app adds its own in `apps.py`.
"""
EXPIRY = "expiry"
"""The cause of a deletion at `expires_at`."""


class Passages:
    """A memory's searchable texts with their vectors, made before any lock is taken."""

    def __init__(self, content: str) -> None:
        is_on = chunking_settings.current().auto_chunk_enabled
        self.texts = chunking.split(content) if is_on else [content]
        self.vectors: Sequence[Vector | None] | None = None


def embed_passages(batch: Sequence[Passages]) -> None:
    texts = [text for passages in batch for text in passages.texts]
    if texts and (embedded := vectors.try_embed(texts, "write")) is not None:
        remaining = iter(embedded)
        for passages in batch:
            passages.vectors = [next(remaining) for _ in passages.texts]


def check_times(memory: Memory) -> None:
    start, end = memory.ts_valid_start, memory.ts_valid_end
    if start is not None and end is not None and end < start:
        raise Invalid.field("ts_valid_end", "Cannot be before ts_valid_start")


class Revision(Journal):
    """A change that commits together with its versions, index entries, jobs and audit entries."""

    def __init__(self, actor: Actor, kind: Kind) -> None:
        super().__init__(actor, kind)
        self.metered_writes = 0
        self._shaken: set[UUID] = set()
        self._new: list[Memory] = []
        self._versions: list[Version] = []
        self._vectors: dict[UUID, Vector | None] = {}
        self._rewritten: list[Memory] = []
        self._relinked: list[Memory] = []
        self._to_embed: set[UUID] = set()
        self._expiries: set[datetime] = set()
        self._used: list[UUID] = []
        self._keywords = KeywordChanges()

    def add(self, memory: Memory, passages: Passages) -> None:
        chunks = self._attach(memory, passages)
        chunking.index_keywords(self._keywords, memory, chunks)
        self._enter(memory, "create")
        # An agent's writes are taken back by a rollback. A person's have an undo each.
        is_a_persons = self.entry.kind == Kind.WRITE and self.actor.person is not None
        if is_a_persons or self.entry.kind in (Kind.INGEST, Kind.CLEANUP):
            self.made(memory, "create", {"status": Status.DELETED})

    def admit(self, memory: Memory, chunks: list[Memory], passages: Passages) -> None:
        """Adds a memory from an export, in any state. Nothing is enriched or compared again."""
        for row in [memory, *chunks]:
            # A revision that failed may have taken it for saved.
            row._state.adding = True
        memory.child_count = len(chunks)
        self._new += chunks
        self._take_vectors(memory, chunks or [memory], passages)
        if is_indexed(memory):
            chunking.index_keywords(self._keywords, memory, chunks)
        self._enter(memory, "import")

    def _enter(self, memory: Memory, action: str) -> None:
        self._new.append(memory)
        if memory.expires_at is not None:
            self._expiries.add(memory.expires_at)
        detail = {
            "visibility": memory.visibility,
            "fleet_id": memory.fleet_id,
            "redactions": memory.system_metadata.get("redactions", {}),
            "threats": memory.system_metadata.get("threats", []),
            "held": memory.hold is not None,
        } | ({"user": memory.user_key} if memory.user_key else {})
        self.note(audit.Event(action, "memory", memory.id, detail))

    def change(
        self,
        memory: Memory,
        action: str,
        changes: dict[str, Any],
        passages: Passages | None = None,
        *,
        cause: object = None,
        follows: bool = False,
        **detail: Any,
    ) -> None:
        """Makes a new version of a locked memory, and records the effects.

        With a `cause`, a value that it has already is recorded too, as one more reason for it.
        """
        keeper, earlier = keeper_of(memory), copy(memory)
        self.add_version(memory, action, changes, passages, **detail)
        names = reworded(earlier, memory)
        for name in keeper.declared.undoable:
            if name in changes and (cause or getattr(earlier, name) != getattr(memory, name)):
                names.append(name)
        why = {"cause": cause and str(cause), "follows": follows}
        for name in names:
            self.record(keeper, memory, name, keeper.noted(earlier, name), action, **why)

    def add_version(
        self,
        memory: Memory,
        action: str,
        changes: dict[str, Any],
        passages: Passages | None = None,
        *,
        by: str | None = None,
        **detail: Any,
    ) -> None:
        """New content comes with its `passages`.

        `by` is the agent whose words it rests on, where the actor only lets it through.
        """
        before, was_held = memory.state(), memory.hold is not None
        if "status" in changes:
            deleted = changes["status"] == Status.DELETED
            changes = changes | {"deleted_at": (memory.deleted_at or self.now) if deleted else None}
        changes = {name: new for name, new in changes.items() if not is_same(before[name], new)}
        if not changes:
            return

        updated_at = max(timezone.now(), memory.updated_at)
        self._write(
            memory, changes | {"version": memory.version + 1, "updated_at": updated_at}, passages
        )
        self._versions.append(
            Version(
                **before,
                memory=memory,
                replaced_at=updated_at,
                replaced_by=by or self.actor.agent_id,
                replaced_through=action,
                change_id=self.entry.id,
                concealed=was_held,
            )
        )
        detail |= {"version": memory.version, "fields": sorted(changes.keys() - _UNLOGGED)}
        detail |= {name: [before[name], changes[name]] for name in _LOGGED & changes.keys()}
        self.note(audit.Event(action, "memory", memory.id, detail))

    def amend(
        self,
        memory: Memory,
        action: str,
        changes: dict[str, Any],
        passages: Passages | None = None,
        **detail: Any,
    ) -> None:
        """Changes a locked memory with no version and no effect, so that no undo reaches it."""
        self._write(memory, changes, passages)
        detail |= {"rollback": self.entry.id} if self.entry.kind == Kind.ROLLBACK else {}
        self.note(audit.Event(action, "memory", memory.id, detail))

    def add_facts(self, memory: Memory, facts: Sequence[tuple[Passages, str]]) -> None:
        """Adds chunks that state what a locked, long memory says, each with its quote."""
        for passages, quote in facts:
            chunk = chunking.make_chunk(memory, passages.texts[0], quote)
            self._keywords.add(chunk, with_labels=False)
            self._new.append(chunk)
            self._take_vectors(memory, [chunk], passages)
        if facts:
            memory.child_count += len(facts)
            memory.save(update_fields=["child_count", "embedding_pending"])
            self.note(audit.Event("extract", "memory", memory.id, {"facts": len(facts)}))

    def reinforce(self, memory: Memory, attempt_key: str | None) -> None:
        """Saying something again makes it weigh more, and counts as a use. It is no new version."""
        if attempt_key is not None and attempt_key == memory.reinforced_by:
            return
        weight, memory.weight = memory.weight, min(round(memory.weight + REINFORCEMENT, 6), 1.0)
        memory.reinforced_by = attempt_key or memory.reinforced_by
        memory.save(update_fields=["weight", "reinforced_by"])
        if memory.child_count:
            memory.chunks.update(weight=memory.weight)
        if memory.weight != weight:
            self.record(keeper_of(memory), memory, "weight", weight, "reinforce")
        self._used.append(memory.id)
        self.note(audit.Event("reinforce", "memory", memory.id))

    def _write(self, memory: Memory, changes: dict[str, Any], passages: Passages | None) -> None:
        if _AFFECT_STANDING & changes.keys():
            self._shaken.add(memory.id)
        if memory.deleted_at and not changes.get("deleted_at", True):
            # While it was deleted, its jobs passed it by.
            self._to_embed |= {memory.id} if memory.embedding_pending else set()
            self._expiries |= set(filter(None, [changes.get("expires_at", memory.expires_at)]))
        if stated_links.are_changed(memory, changes):
            self._relinked.append(memory)
        if "content" in changes:
            changes = changes | {"summary": None, "tags": []}
        if changes.keys() & {"content", "visibility", "user_key"}:
            # They came from notes that its new readers may have no right to.
            changes = changes | {"learned_tags": [], "context": None}
        new_speaker = traits.speaker_in(changes.get("metadata", memory.metadata))
        if _AFFECT_INDEX.isdisjoint(changes) and new_speaker == traits.speaker_in(memory.metadata):
            self._apply(memory, changes)
        else:
            self._apply_and_reindex(memory, changes, passages if "content" in changes else None)
        memory.save()

    def _apply(self, memory: Memory, changes: dict[str, Any]) -> None:
        for name, value in changes.items():
            setattr(memory, name, value)
        check_times(memory)
        # Masking makes no new version, and must not make two memories one.
        is_restated = "version" in changes and not changes.keys().isdisjoint(duplicates.COMPARED)
        if is_restated or memory.doc_id is not None or "user_key" in changes:
            memory.duplicate_key = duplicates.duplicate_key(memory)
        if memory.child_count:
            memory.chunks.update(**{n: changes[n] for n in chunking.INHERITED if n in changes})
        if changes.get("expires_at"):
            self._expiries.add(changes["expires_at"])

    def _apply_and_reindex(
        self, memory: Memory, changes: dict[str, Any], passages: Passages | None
    ) -> None:
        stored = memory.chunks.order_by("id")
        if passages is not None:
            # They are about to go, and no use of one may be counted meanwhile.
            stored = stored.select_for_update()
        chunks = list(stored) if memory.child_count else []
        for passage in chunks or [memory]:
            self._keywords.remove(passage)
        self._apply(memory, changes)

        if passages is None:
            chunking.inherit(memory, chunks)
        else:
            memory.chunks.all().delete()
            Embedding.objects.filter(memory=memory).delete()
            chunks = self._attach(memory, passages)
        if is_indexed(memory):
            chunking.index_keywords(self._keywords, memory, chunks)
        if passages is None:
            for chunk in chunks:
                chunk.save(update_fields=traits.INDEXED_FIELDS)

    def _attach(self, memory: Memory, passages: Passages) -> list[Memory]:
        chunks = chunking.make_chunks(memory, passages.texts)
        self._new += chunks
        self._rewritten.append(memory)
        memory.embedding_pending = False
        self._take_vectors(memory, chunks or [memory], passages)
        return chunks

    def _take_vectors(self, memory: Memory, rows: list[Memory], passages: Passages) -> None:
        if passages.vectors is None:
            for row in [memory, *rows]:
                row.embedding_pending = True
            self._to_embed.add(memory.id)
        else:
            self._vectors |= zip((row.id for row in rows), passages.vectors, strict=True)

    def insert_new(self) -> None:
        unsaved = [memory for memory in self._new if memory._state.adding]
        # In key order, so that two batches with the same repeats cannot deadlock.
        Memory.objects.bulk_create(sorted(unsaved, key=lambda new: new.duplicate_key or ""))

    def flush(self) -> None:
        Version.objects.bulk_create(self._versions)
        self._versions = []
        super().flush()

    def follow(self) -> None:
        """Whoever calls this before the commit must read their memories again."""
        self.insert_new()
        while touched := dict(self.touched):
            self.touched.clear()
            self.flush()
            for follower in FOLLOWERS:
                follower(self, touched)

    def save(self) -> None:
        self.insert_new()
        stated_links.save(self._new, self._relinked)
        self.follow()
        self.flush()
        if is_preview():
            return
        if not vectors.store(self._vectors):
            self._to_embed |= self._vectors.keys()
        if self._to_embed:
            jobs.enqueue(vectors.EMBED_JOB, ids=sorted(map(str, self._to_embed)))
        enqueue_enrichment(self._rewritten)
        enqueue_settling({memory.id for memory in self._rewritten} | self._shaken)
        if self._events:
            enqueue_chores()
        for moment in self._expiries:
            jobs.enqueue(EXPIRE_JOB, run_after=moment)
        usage.count_now(self._used)
        self._keywords.save()
        super().save()
        if self.metered_writes:
            meter_for(self.actor, Meter.WRITES, self.metered_writes)
        # Taking something back must work whatever the plan.
        is_taking_back = self.entry.kind in (Kind.ROLLBACK, Kind.UNDO)
        if self._new and self.actor.credential is not Credential.SYSTEM and not is_taking_back:
            require_room("memories", indexed_passages)


@contextmanager
def revision(
    actor: Actor, kind: Kind = Kind.UPKEEP, *, only_adds: bool = False
) -> Iterator[Revision]:
    """With `only_adds` it runs beside other changes, until it calls `go_alone`."""
    actor.require_writable()
    with transaction.atomic():
        deleted_agents.keep_alive(actor)
        pending = Revision(actor, kind)
        if not only_adds:
            pending.go_alone()
        yield pending
        pending.save()

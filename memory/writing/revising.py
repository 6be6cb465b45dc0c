"""The one way in which stored memories change."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from audit import services as audit
from core import jobs
from core.actor import Actor, Credential
from core.errors import Invalid
from governance import deleted_agents
from inference.embedding.base import Vector
from memory import usage
from memory.indexing import traits, vectors
from memory.indexing.keywords import KeywordChanges, indexed_passages
from memory.mentions import stated_links
from memory.models import Embedding, Memory, Rollback, Status, Version
from memory.policy import chunking_settings, enqueue_chores, enqueue_enrichment, enqueue_settling
from memory.writing import chunking, duplicates
from tenants.limits import Meter, meter_use, require_room

EXPIRE_JOB = "expire_memories"
REINFORCEMENT = 0.05

# The log shows these before and after. Of other fields, which hold text, it has only the names.
_LOGGED = {"status", "visibility", "memory_type", "weight", "expires_at", "ts_valid_start"}
_LOGGED |= {"pinned"}
_UNLOGGED = {"content_digest", "title_is_stated", "system_metadata", "deleted_at", "corrected"}
_UNLOGGED |= {"type_is_stated"}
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
}

_AFFECT_STANDING = {"content", "status", "visibility", "hold", "withdrawn_by_id"}
_AFFECT_STANDING |= {"ts_valid_start", "metadata", "subject_entity_id", "entity_links"}
_AFFECT_STANDING |= {"predicate", "object_value"}

DEPENDANTS: list[Callable[["Revision"], None]] = []
"""Called before the commit of a revision that has `shaken` memories. They may add changes."""


class Passages:
    """A memory's searchable texts with their vectors, made before any lock is taken."""

    def __init__(self, content: str) -> None:
        is_on = chunking_settings.current().auto_chunk_enabled
        self.texts = chunking.split(content) if is_on else [content]
        self.vectors: Sequence[Vector] | None = None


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


class Revision:
    """Changes that commit together with their versions, index entries, jobs and audit entries."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.now = timezone.now()
        self.rollback: Rollback | None = None
        """The rollback, if any, whose doing or undoing these changes are."""
        self.metered_writes = 0
        self.shaken: dict[UUID, dict[str, Any]] = {}
        """The memories whose words, standing or readers changed, with those fields as they were."""
        self._new: list[Memory] = []
        self._versions: list[Version] = []
        self._vectors: dict[UUID, Vector] = {}
        self._rewritten: list[Memory] = []
        self._relinked: list[Memory] = []
        self._to_embed: set[UUID] = set()
        self._expiries: set[datetime] = set()
        self._used: list[UUID] = []
        self._keywords = KeywordChanges()
        self._events: list[audit.Event] = []

    def add(self, memory: Memory, passages: Passages) -> None:
        chunks = self._attach(memory, passages)
        chunking.index_keywords(self._keywords, memory, chunks)
        self._enter(memory, "create")

    def admit(self, memory: Memory, chunks: list[Memory], passages: Passages) -> None:
        """Adds a memory from an export, in any state. Nothing is enriched or compared again."""
        for row in [memory, *chunks]:
            # A revision that failed may have taken it for saved.
            row._state.adding = True
        memory.child_count = len(chunks)
        self._new += chunks
        self._take_vectors(memory, chunks or [memory], passages)
        if memory.deleted_at is None and memory.withdrawn_by_id is None:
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
        }
        self.note(audit.Event(action, "memory", memory.id, detail))

    def change(
        self,
        memory: Memory,
        action: str,
        changes: dict[str, Any],
        passages: Passages | None = None,
        *,
        by: str | None = None,
        **detail: Any,
    ) -> None:
        """Makes a new version of a locked memory. New content comes with its `passages`.

        `by` is the agent whose change it is, where the actor only lets it through.
        """
        before, was_held = memory.state(), memory.hold is not None
        if "status" in changes:
            deleted = changes["status"] == Status.DELETED
            changes = changes | {"deleted_at": (memory.deleted_at or self.now) if deleted else None}
        changes = {name: new for name, new in changes.items() if not _same(before[name], new)}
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
                rollback=self.rollback,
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
        """Changes a locked memory with no new version: for what is done to it, not said in it."""
        self._write(memory, changes, passages)
        detail |= {"rollback": self.rollback.id} if self.rollback else {}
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

    def conceal(self, memory: Memory, numbers: Collection[int]) -> None:
        memory.versions.filter(version__in=numbers).update(concealed=True)
        for version in reversed(self._versions):
            if version.memory_id != memory.id:
                break
            version.concealed |= version.version in numbers

    def reinforce(self, memory: Memory, attempt_key: str | None) -> None:
        """Saying something again makes it weigh more, and counts as a use. It is no new version."""
        if attempt_key is not None and attempt_key == memory.reinforced_by:
            return
        memory.weight = min(round(memory.weight + REINFORCEMENT, 6), 1.0)
        memory.reinforced_by = attempt_key or memory.reinforced_by
        memory.save(update_fields=["weight", "reinforced_by"])
        if memory.child_count:
            memory.chunks.update(weight=memory.weight)
        self._used.append(memory.id)
        self.note(audit.Event("reinforce", "memory", memory.id))

    @property
    def expired(self) -> set[UUID]:
        return {v.memory_id for v in self._versions if v.replaced_through == "expire"}

    def note(self, *events: audit.Event) -> None:
        self._events += events

    def _write(self, memory: Memory, changes: dict[str, Any], passages: Passages | None) -> None:
        for name in _AFFECT_STANDING & changes.keys():
            self.shaken.setdefault(memory.id, {}).setdefault(name, getattr(memory, name))
        if stated_links.are_changed(memory, changes):
            self._relinked.append(memory)
        if "content" in changes:
            changes = changes | {"summary": None, "tags": []}
        if changes.keys() & {"content", "visibility"}:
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
        if is_restated or memory.doc_id is not None:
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
        if memory.deleted_at is None and memory.withdrawn_by_id is None:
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

    def _save(self) -> None:
        self.insert_new()
        Version.objects.bulk_create(self._versions)
        stated_links.save(self._new, self._relinked)
        for dependant in DEPENDANTS if self.shaken else ():
            dependant(self)
        Version.objects.bulk_create(version for version in self._versions if version._state.adding)
        if not vectors.store(self._vectors):
            self._to_embed |= self._vectors.keys()
        if self._to_embed:
            jobs.enqueue(vectors.EMBED_JOB, ids=sorted(map(str, self._to_embed)))
        enqueue_enrichment(self._rewritten)
        enqueue_settling({memory.id for memory in self._rewritten} | self.shaken.keys())
        if self._events:
            enqueue_chores()
        for moment in self._expiries:
            jobs.enqueue(EXPIRE_JOB, run_after=moment)
        usage.count_now(self._used)
        self._keywords.save()
        audit.record_all(self.actor, self._events)
        if self.metered_writes:
            meter_use(Meter.WRITES, self.metered_writes)
        # Taking something back must work whatever the plan.
        if self._new and self.actor.credential is not Credential.SYSTEM and not self.rollback:
            require_room("memories", indexed_passages)


@contextmanager
def revision(actor: Actor) -> Iterator[Revision]:
    actor.require_writable()
    with transaction.atomic():
        deleted_agents.keep_alive(actor)
        pending = Revision(actor)
        yield pending
        pending._save()


def _same(old: Any, new: Any) -> bool:
    if isinstance(old, dict):
        # Python holds 1 and True equal; JSON does not.
        return json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True)
    return bool(old == new)

"""Memories, documents among them, with their earlier versions and their links."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db.models import Model, QuerySet

from audit import services as audit
from core.declarations import declaration, declared_models
from core.errors import Conflict, Invalid
from core.schema import Input
from core.users import User
from governance.models import Visibility
from governance.policy import governance_settings
from governance.screening import Screen, threats_in
from governance.users import stated_in
from knowledge.entities.mentions import link_memories
from lifecycle.porting import records
from lifecycle.porting.entity_names import Namer
from lifecycle.porting.kinds.base import Kind, Row, as_json, masked
from lifecycle.porting.kinds.states import describe_state, keep_masked_values, state_columns
from lifecycle.users.adoption import Owners
from memory.models import (
    Bead,
    Link,
    Memory,
    Mention,
    Relation,
    Settled,
    Source,
    Version,
)
from memory.policy import enqueue_settling
from memory.writing import chunking, deriving, duplicates
from memory.writing.keeper import link_event
from memory.writing.revising import Passages, Revision, check_times, embed_passages
from tenants.limits import Meter, require_quota


class Memories(Kind[records.Memory, Memory]):
    """One of these serves one request, and keeps the chunks and vectors of what it has built."""

    name, record, model = "memory", records.Memory, Memory
    columns = {"withdrawn_by": "withdrawn_by_id"}
    refers_to = {"withdrawn_by": "rollback"}

    def __init__(self) -> None:
        super().__init__()
        self._parts: dict[UUID, tuple[list[Memory], Passages]] = {}

    def rows(self) -> QuerySet[Memory]:
        return Memory.objects.filter(parent=None)

    def to_export(self) -> QuerySet[Memory]:
        return self.rows().select_related("usage", "bead", "outcome", "settled").defer("terms")

    def describe(self, row: Memory, named: Namer) -> Row:
        chunks = (
            row.chunks.order_by("id").values("id", "content", "quote") if row.child_count else []
        )
        bead = _part(row, "bead", records.Bead)
        if bead and bead["window"]:
            bead["window"].pop("key", None)
        return describe_state(row, named) | {
            "settled": hasattr(row, "settled") and row.settled.content_digest == row.content_digest,
            "chunks": list(chunks),
            "usage": _part(row, "usage", records.Usage),
            "bead": bead,
            "outcome": _part(row, "outcome", records.Outcome),
        }

    def user_of(self, record: records.Memory) -> User | None:
        """Version 1 of the format has a user only in metadata, and of a bead only in its turn's."""
        user = super().user_of(record) or stated_in(record.metadata)
        source_id = record.bead.source_id if record.bead else None
        if user is None and source_id and "user_id" not in record.model_fields_set:
            turn = Source.objects.filter(id=source_id).only("user_key").first()
            return User(turn.user_key) if turn and turn.user_key else None
        return user

    def needs(self, record: records.Memory) -> list[tuple[str, UUID]]:
        source_id = record.bead and record.bead.source_id
        return super().needs(record) + ([("source", source_id)] if source_id else [])

    def build(self, record: records.Memory) -> Memory:
        screen = Screen("write")
        labels = {name: getattr(record, name) for name in declaration(Memory).labels}
        columns = state_columns(record, record.id, screen, **labels)
        memory = self.copy(record, **columns, hold=as_json(record.hold))
        check_times(memory)
        keep_masked_values(memory, screen)
        memory.duplicate_key = duplicates.duplicate_key(memory)
        threats = memory.system_metadata.get("threats")
        waits = threats and governance_settings.current().poisoning.action == "hold"
        if waits and memory.hold is None and memory.visibility != Visibility.AGENT:
            memory.hold = {"reasons": threats, "since_version": 1, "by": memory.agent_id}

        passages = Passages(memory.content)
        if record.chunks and memory.content == record.content and _are_sound(record):
            chunks = [chunking.make_chunk(memory, c.content, c.quote) for c in record.chunks]
            for chunk, given in zip(chunks, record.chunks, strict=True):
                chunk.id = given.id
            passages.texts = [chunk.content for chunk in chunks]
        else:
            chunks = chunking.make_chunks(memory, passages.texts)
        self._parts.setdefault(memory.id, (chunks, passages))
        return memory

    def traces(self, record: records.Memory, row: Memory) -> list[UUID | str]:
        return [row.id, row.duplicate_key or ""]

    def check(self, record: records.Memory, row: Memory) -> None:
        if original := duplicates.live_twin(row):
            raise duplicates.Duplicate(original)

    def warm_up(self, rows: Sequence[Memory]) -> None:
        require_quota(Meter.WRITES, len(rows))
        embed_passages([self._parts[row.id][1] for row in rows])

    def store_all(self, pending: Revision, batch: Sequence[tuple[records.Memory, Memory]]) -> None:
        for _, memory in batch:
            pending.admit(memory, *self._parts[memory.id])
        pending.metered_writes = len(batch)
        pending.insert_new()
        for model in declared_models():
            if declaration(model).record == self.name and model is not Memory:
                rows = (_beside(model, record, memory) for record, memory in batch)
                model._default_manager.bulk_create(filter(None, rows))

        ids = [memory.id for _, memory in batch]
        link_memories(ids)
        # An alias does not take a name that is in use, which shows only once that use is stored.
        if Mention.objects.filter(memory__in=ids, defines_alias=True).exists():
            link_memories(ids)
        enqueue_settling([memory.id for record, memory in batch if not record.settled])


def _part(memory: Memory, name: str, shape: type[Input]) -> Row | None:
    row = getattr(memory, name, None)
    return row and {field: getattr(row, field) for field in shape.model_fields}


def _are_sound(record: records.Memory) -> bool:
    """Search serves chunks, so they may hold nothing that the screening of the whole has missed."""
    facts = [
        chunk.model_dump(include={"content", "quote"}) for chunk in record.chunks if chunk.quote
    ]
    if any(Screen("read").fields(fact) != fact or threats_in(fact) for fact in facts):
        return False
    # Chunks of a table or of code repeat its header or its fence, and so are no mere excerpts.
    if [chunk.content for chunk in record.chunks] == chunking.split(record.content):
        return True
    position = 0
    for chunk in (chunk for chunk in record.chunks if not chunk.quote):
        if (position := record.content.find(chunk.content, position)) < 0:
            return False
    return True


def _beside(model: type[Model], record: records.Memory, memory: Memory) -> Any:
    """The row of a table that travels inside the memory's record, under the table's name."""
    if not (part := getattr(record, str(model._meta.model_name))):
        return None
    fields = {"content_digest": memory.content_digest} if model is Settled else part.model_dump()
    if model is Bead:
        fields["window"] = part.window and part.window.model_dump(mode="json")
    return model(
        memory=memory, **fields, **dict.fromkeys(declaration(model).agents, memory.agent_id)
    )


class Versions(Kind[records.Version, Version]):
    name, record, model = "version", records.Version, Version
    key = order = ("memory_id", "version")
    refers_to = {"memory_id": "memory", "rollback_id": "rollback"}

    def describe(self, row: Version, named: Namer) -> Row:
        return describe_state(row, named)

    def build(self, record: records.Version) -> Version:
        screen = Screen("write")
        version = self.copy(record, **state_columns(record, record.memory_id, screen))
        keep_masked_values(version, screen)
        return version

    def check(self, record: records.Version, row: Version) -> None:
        memory = Memory.objects.only("version", "doc_id").get(id=row.memory_id)
        if row.version >= memory.version:
            raise Conflict(f"Its memory is at version {memory.version} here.")
        if (row.data is None) != (memory.doc_id is None):
            raise Invalid.field("data", "A document's versions have it, and no others do")

    def event(self, row: Version) -> audit.Event:
        return audit.Event("import", "memory", row.memory_id, {"version": row.version})


class Links(Kind[records.Link, Link]):
    name, record, model = "link", records.Link, Link
    key = ("source_id", "relation", "target_id")
    refers_to = {"source_id": "memory", "target_id": "memory", "rollback_id": "rollback"}

    def build(self, record: records.Link) -> Link:
        if record.source_id == record.target_id:
            raise Invalid.field("target_id", "A memory cannot be linked to itself")
        return self.copy(record, **masked(record, "reason"))

    def store(self, pending: Revision, record: records.Link, row: Link) -> None:
        super().store(pending, record, row)
        if row.relation == Relation.DERIVED_FROM:
            deriving.trace_fleets(row.source, row.target)

    def store_all(self, pending: Revision, batch: Sequence[tuple[records.Link, Link]]) -> None:
        super().store_all(pending, batch)
        Owners(apps).follow_links(Link.objects.filter(id__in=[link.id for _, link in batch]))

    def event(self, row: Link) -> audit.Event:
        return link_event("import", row)
